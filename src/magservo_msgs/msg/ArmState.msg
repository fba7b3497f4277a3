# The driver's state, sent on every change and as a heartbeat.

std_msgs/Header header
bool simulated
bool connected
bool enabled
bool moving
string owner                   # empty while nobody holds the arm
string fault                   # latched until a person resets it; empty if there is none
geometry_msgs/Pose tool_frame  # the tool point in the flange's frame
