# A request to the driver. It travels on a topic because a service call takes a control period.

uint8 STEP=1     # one bounded increment, answered once the arm has settled
uint8 GO_TO=2    # a guarded straight move to `pose`, answered likewise
uint8 STREAM=3   # a streamed increment from the present pose, answered only if refused
uint8 HALT=4     # stop moving now and give the arm up; obeyed from anyone
uint8 CLAIM=5    # become the one owner, or stay so; answered

uint8 kind
string owner
uint32 id                # comes back in the result
float64[6] increment     # metres and radians, in the tool's frame
geometry_msgs/Pose pose  # in the arm's frame
