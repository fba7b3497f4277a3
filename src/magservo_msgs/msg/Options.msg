# How to servo. Zeros and empty strings mean the default.

string profile              # "default" or "paper"
float64 position_tolerance  # metres
float64 angle_tolerance     # radians; give both tolerances or neither
float64 speed               # metres a second; above zero selects continuous mode
bool hold                   # stay on the last target until cancelled
bool single_step            # end after one move
bool supervised             # cancel the goal if the client stops publishing on keep_alive
