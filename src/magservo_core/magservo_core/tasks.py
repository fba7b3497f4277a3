"""The paper's tasks (its section IV) as poses about a centre pose.

Offsets run along the arm's axes, with z up, and every pose keeps the centre's orientation.
"""

import math
from collections.abc import Callable

import numpy as np

from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array, Indices

SPACING = 2 * MM
"""Between waypoints."""
TURN_SPACING = 2 * DEG
TARGET_FRAMES = 40
"""Frames that teach a single target."""
WAYPOINT_FRAMES = 20
"""Frames that teach each waypoint of a path."""


def starts(centre: Array) -> Array:
    """The 12 starts, (12, 7): ±25 mm in x and y, at −15, 0 and 15 mm in z."""
    offsets = [(x, y, z) for z in (-15, 0, 15) for y in (-25, 25) for x in (-25, 25)]
    return _about(centre, MM * np.array(offsets))


def spiral(centre: Array, spacing: float = SPACING) -> Array:
    """Two turns, widening from a radius of 10 mm to 45 mm while they rise by 24 mm."""
    along = np.linspace(0, 1, 2000)
    radius, angle = 10 + 35 * along, 4 * math.pi * along
    curve = np.stack([radius * np.cos(angle), radius * np.sin(angle), 24 * along - 12], axis=1)
    return _about(centre, _evenly(MM * curve, spacing))


def raster(centre: Array, spacing: float = SPACING) -> Array:
    """Five lines along x, joined by U-turns of 7.5 mm radius, that fill a 60 mm square."""
    half, radius = 30, 7.5
    angle = np.linspace(0, math.pi, 200)
    pieces = [np.array([[-half, -half, 0]])]
    for line, side in enumerate([1, -1, 1, -1]):
        x = side * (half - radius + radius * np.sin(angle))
        y = radius * (2 * line + 1 - np.cos(angle)) - half
        pieces.append(np.stack([x, y, 0 * angle], axis=1))
    pieces.append(np.array([[half, half, 0]]))
    return _about(centre, _evenly(MM * np.concatenate(pieces), spacing))


PATHS: dict[str, Callable[[Array, float], Array]] = {"spiral": spiral, "raster": raster}


def count_steps(corners: Array) -> Indices:
    """How many waypoints it takes to get from each pose to the next."""
    if len(corners) == 1:
        return np.zeros(0, dtype=int)
    lengths = poses.magnitude(poses.between(corners[:-1], corners[1:]))
    return np.ceil(np.max(lengths / [SPACING, TURN_SPACING], axis=-1) - 1e-3).astype(int)


def fill_in(corners: Array) -> Array:
    """Add waypoints on the straight lines between poses that lie far apart, and drop repeats."""
    counts = count_steps(corners)
    if not counts.any():
        return corners[-1:]
    leg = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(leg)) - (np.cumsum(counts) - counts)[leg]) / counts[leg]
    legs = poses.between(corners[:-1], corners[1:])
    return np.vstack([poses.compose(corners[leg], share[:, None] * legs[leg]), corners[-1]])


def _evenly(curve: Array, spacing: float) -> Array:
    """Points at equal distances along a polyline, at most `spacing` apart, with both its ends."""
    distance = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1))])
    stations = np.linspace(0, distance[-1], math.ceil(distance[-1] / spacing) + 1)
    return np.stack([np.interp(stations, distance, axis) for axis in curve.T], axis=1)


def _about(centre: Array, offsets: Array) -> Array:
    centre = np.asarray(centre)
    return poses.make_pose(centre[:3] + offsets, poses.orientation(centre))
