"""Where to take training data: short random walks from starts that cover the workspace evenly."""

import numpy as np

from magservo_core.arrays import Array, Indices
from magservo_core.errors import InputError
from magservo_core.rig import Rig

MAX_POSES = 200_000
FRAMES_PER_POSE = 4
BACKGROUND_FRAMES = 200
ROUND = 50
"""Walks in a round. Each round covers the whole workspace, so collecting can end at any time."""


def plan_walks(rig: Rig, count: int, rng: np.random.Generator) -> tuple[Indices, Array]:
    """The episode (count,) and the offset in the workspace (count, 6) of each pose, in order."""
    from scipy.stats import qmc  # slow to import

    if rig.workspace is None:
        raise InputError(f"The rig '{rig.name}' has no workspace. `magservo rig` writes one.")
    if not 1 <= count <= MAX_POSES:
        raise InputError(f"The number of poses must be from 1 to {MAX_POSES:,}, not {count}.")
    half = rig.workspace.half_widths
    length = 10 if count > 1000 else 5  # with few poses, more starts matter more than long walks
    walks = -(-count // length)
    starts = 2 * qmc.Halton(6, seed=rng).random(walks) - 1
    starts = np.concatenate([_tour(each) for each in np.split(starts, range(ROUND, walks, ROUND))])
    starts[:ROUND] = starts[np.argsort(np.abs(starts[:ROUND]).max(axis=1))]  # outward at first

    sizes = rng.uniform(0.3, 2.0, (walks, length, 1))
    steps = rig.arm.step_limit * np.clip(sizes * rng.standard_normal((walks, length, 6)), -1, 1)
    offsets = half * starts[:, None] + steps.cumsum(axis=1)
    offsets = np.clip(2 * np.clip(offsets, -half, half) - offsets, -half, half)  # bounce off walls
    return np.arange(count) // length, offsets.reshape(-1, 6)[:count]


def _tour(points: Array) -> Array:
    """Go on to the nearest point left each time, which shortens the arm's travel."""
    distances = np.linalg.norm(points[:, None] - points, axis=-1)
    order = [0]
    for _ in points[1:]:
        distances[:, order[-1]] = np.inf
        order.append(int(np.argmin(distances[order[-1]])))
    return points[order]
