# One frame, as the model sees it.

std_msgs/Header header  # copied from the frame
uint32 sequence         # copied from the frame
string model_id
float64[] field         # as in Field, with NaN for an invalid sensor
bool[] mask             # true for each sensor that can be trusted
float64[] latent
float64[] jacobian      # latent size x 6, by rows, per normalised action
string fault            # why the frame is of no use for control; empty if it is sound
