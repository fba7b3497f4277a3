# Taught readings, in the order to visit them. Flat arrays keep a long path quick to send.

uint32 sensors
uint32[] counts        # how many frames teach each target
float32[] frames       # frame x sensor x 3, raw tesla; NaN for an invalid sensor
float64[] backgrounds  # target x sensor x 3, all NaN for a target without one; or empty
