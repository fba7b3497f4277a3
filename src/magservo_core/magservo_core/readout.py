"""Quantities as people read them."""

from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array


def describe_move(increment: Array, digits: int = 2) -> str:
    """The length and angle of an increment, as in `0.25 mm, 0.40°`."""
    length, angle = poses.magnitude(increment)
    return f"{length / MM:.{digits}f} mm, {angle / DEG:.{digits}f}°"
