"""RealMan controllers, over their JSON protocol."""
