"""A lab's tasks, written against the `Robot` protocol: in-process or on the live graph."""
