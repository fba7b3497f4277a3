# What the controller made of one frame.

std_msgs/Header header
string goal              # the action goal's UUID, in hexadecimal
string name              # the goal's stored target or path, if it named one
uint32 index             # counts this goal's steps, from 0
float64 time             # seconds since the goal began
uint32 waypoint          # the active target, from 0
string mode
string status
bool done
bool reached
float64[6] increment     # the move asked for: metres and radians, in the tool's frame
float64[6] error         # the estimated move to the active target; NaN if unknown
float64[2] uncertainty   # of that estimate, in metres and radians
uint32[] masked          # the sensors left out
geometry_msgs/Pose pose  # as the arm reports it
float64[] field          # the frame, as in Latent
