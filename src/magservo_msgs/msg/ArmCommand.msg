# A request to the driver. It travels on a topic because a service call takes a control period.
# No command moves the arm by more than one bounded step, so a sender that dies leaves it standing.

uint8 STEP=1     # one bounded increment, answered once the arm has settled
uint8 GO_TO=2    # one leg of the straight way to `pose`; send it again while the answer is PARTWAY
uint8 STREAM=3   # follow `pose`, which is near the present one; answered only if refused
uint8 HALT=4     # stop moving now and give the arm up; obeyed from anyone, and not answered
uint8 CLAIM=5    # become the one owner, or stay so; answered
uint8 HOME=6     # like GO_TO, to the workspace's centre, back along the parking route if on it
uint8 PARK=7     # like GO_TO, along the rig's parking route

uint8 kind
string owner
uint32 id                      # comes back in the result
builtin_interfaces/Time stamp  # when it was sent; an old or replayed command is refused
float64[6] increment           # metres and radians, in the tool's frame
geometry_msgs/Pose pose        # in the arm's frame
bool from_outside              # allow a slow, inward move from outside the workspace
