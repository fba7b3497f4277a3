# The driver's answer to one ArmCommand.

uint8 DONE=1
uint8 REFUSED=2  # nothing moved
uint8 FAILED=3   # the move was cut short; the arm is stopped
uint8 PARTWAY=4  # one leg of a longer way is done

uint8 outcome
string owner
uint32 id
string reason
float64[6] moved         # the measured increment
geometry_msgs/Pose pose  # the measured pose
