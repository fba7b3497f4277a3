# How a goal ended. A message left at its defaults never reads as success.

bool reached
string ending  # reached, stepped, cancelled, refused (nothing moved) or failed
string status  # the cause, and what to do about it
uint32 steps   # how many Status messages the goal produced
