"""Wire formats of magnetometer boards, board probes and the sensor node."""
