"""The twin, in-process and as devices."""
