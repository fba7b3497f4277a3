"""The `magservo` command: arguments and display, nothing else."""

__version__ = "0.1.0"
