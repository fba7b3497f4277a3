"""How long a RealMan controller takes over a straight move, at its default Cartesian maxima."""

import numpy as np

from magservo_core import poses
from magservo_core.arrays import Array

TOP_SPEEDS = np.array([0.25, 0.6])  # m/s and rad/s
ACCELERATIONS = np.array([1.6, 4.0])


def percent(speed: float) -> int:
    """The controller's `v` for a speed in m/s. It scales the turning speed alike."""
    return int(np.clip(100 * speed / TOP_SPEEDS[0] + 1e-9, 1, 100))


def duration(increment: Array, speed_percent: int) -> float:
    """Seconds from rest to rest, on a trapezoid of speed."""
    distances = poses.magnitude(increment)
    peaks = np.minimum(TOP_SPEEDS * speed_percent / 100, np.sqrt(distances * ACCELERATIONS))
    return float(np.max(distances / np.maximum(peaks, 1e-12) + peaks / ACCELERATIONS))
