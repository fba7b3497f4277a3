"""Measurements of the live graph. Each starts a twin and nodes of its own, and needs ROS 2."""
