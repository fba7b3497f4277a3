# One frame of the whole board.

std_msgs/Header header
uint32 sequence   # counts frames at the sensor, so a gap shows a loss
float64[] field   # x, y, z of each sensor in turn; raw tesla, background left in
bool[] valid      # one for each sensor
