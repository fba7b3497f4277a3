"""What the default profile knows about where the tool is, from many frames."""
