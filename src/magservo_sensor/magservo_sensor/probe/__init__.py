"""What `magservo doctor` finds out about a board. None of it needs ROS or a model."""
