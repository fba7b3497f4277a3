"""The control laws. `Servo` picks one for each run, and watches over it."""
