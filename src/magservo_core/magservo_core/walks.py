"""Where to take training data: short random walks from starts that cover the workspace evenly.

Places are offsets in the workspace, as `Workspace.offset` gives them.
"""

from dataclasses import dataclass

import numpy as np

from magservo_core import poses
from magservo_core.arrays import Array
from magservo_core.errors import InputError
from magservo_core.rig import Rig

MAX_POSES = 200_000
FRAMES_PER_POSE = 4
BACKGROUND_FRAMES = 200
WALK_LENGTH = 10
ROUND = 100
"""Walks in a round. Each round covers the whole workspace, so collecting can end early."""
_TURN_COST = 0.25  # arms turn slowly: a radian takes about as long as this many metres


@dataclass(frozen=True, eq=False)
class Walk:
    """One episode."""

    way: Array
    """(m, 6) The places to pass through on the way to it."""
    stops: Array
    """(n, 6) The places to record at, each a small or a large step from the last."""


def plan_walks(rig: Rig, count: int, rng: np.random.Generator) -> list[Walk]:
    """Walks with `count` stops in all.

    A redundant arm's elbow drifts with the area that the tool's path encloses. So each round goes
    out from the centre and comes back the same way, with half of its walks in each direction.
    """
    from scipy.stats import qmc  # slow to import

    if rig.workspace is None:
        raise InputError(f"The rig '{rig.name}' has no workspace. `magservo rig` writes one.")
    if not 1 <= count <= MAX_POSES:
        raise InputError(f"The number of poses must be from 1 to {MAX_POSES:,}, not {count}.")
    half = rig.workspace.half_widths
    starts = 2 * qmc.Halton(6, seed=rng).random(-(-count // WALK_LENGTH)) - 1
    rounds = np.split(starts, range(ROUND, len(starts), ROUND))
    walks: list[Walk] = []
    way = [np.zeros(6)]
    for points in rounds:
        tour = _tour(half * points)
        visits = [(place, True) for place in tour]
        if points is not rounds[-1]:
            out = [(place, index % 2 == 0) for index, place in enumerate(tour)]
            visits = [*out, *((place, not due) for place, due in out[::-1]), (np.zeros(6), False)]
        for place, due in visits:
            way.append(place)
            if due:
                stops = _wander(place, rig.arm.step_limit, half, rng)
                walks.append(Walk(np.array(way), stops[: count - WALK_LENGTH * len(walks)]))
                way = [place]
    return walks


def _tour(points: Array) -> Array:
    """Work outward from the centre, always on to the point that is quickest to get to."""
    tour, left = [np.zeros(6)], points
    while len(left):
        nearest = np.argmin((poses.magnitude(left - tour[-1]) * [1, _TURN_COST]).max(axis=1))
        tour.append(left[nearest])
        left = np.delete(left, nearest, axis=0)
    return np.array(tour[1:])


def _wander(start: Array, limit: Array, half: Array, rng: np.random.Generator) -> Array:
    sizes = rng.uniform(0.3, 2.0, (WALK_LENGTH, 1))
    steps = limit * np.clip(sizes * rng.standard_normal((WALK_LENGTH, 6)), -1, 1)
    stops = start + steps.cumsum(axis=0)
    return np.clip(2 * np.clip(stops, -half, half) - stops, -half, half)  # bounce off the walls
