"""Quantities as people read them."""

from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array


def describe_move(increment: Array, digits: int = 2) -> str:
    """The length and angle of an increment, as in `0.25 mm, 0.40°`."""
    return describe_size(poses.magnitude(increment), digits)


def describe_size(size: Array, digits: int = 2) -> str:
    """The same, for a length and an angle in metres and radians."""
    length, angle = size
    return f"{length / MM:.{digits}f} mm, {angle / DEG:.{digits}f}°"
