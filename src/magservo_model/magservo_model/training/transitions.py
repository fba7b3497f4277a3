"""Which rows make transitions, and which are held out."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from magservo_core import poses
from magservo_core.arrays import Array, Indices, Mask
from magservo_model.actions import ACTION_SCALE, to_action

NEIGHBOURS = 8
NEARBY = 1.5
"""In normalised actions: rows this close always count as nearby."""
FARTHEST = 6.5
"""Beyond this, one RK4 step is too coarse."""
HELD_OUT = 0.08


@dataclass(frozen=True, eq=False)
class Transitions:
    """Pairs of rows, sorted by their first, and the normalised action between them."""

    start: Indices
    end: Indices
    actions: Array

    def __len__(self) -> int:
        return len(self.start)

    def where(self, keep: Mask | Indices) -> "Transitions":
        return Transitions(self.start[keep], self.end[keep], self.actions[keep])


def find_transitions(episodes: Indices, tool: Array) -> Transitions:
    """Pair each row with its nearest rows of the same episode, both ways, whatever their order."""
    places = poses.between(poses.mean(tool), tool) / ACTION_SCALE
    apart = 1e4 * np.unique(episodes, return_inverse=True)[1]
    count, codes = len(tool), []
    # A grid may be finer in position than in angle, or the reverse: search under three exchange
    # rates, so that both kinds of move are found.
    for weights in ((1.0, 1.0), (1.0, 0.3), (0.3, 1.0)):
        points = np.column_stack([places * poses.per_axis(*weights), apart])
        distance, other = KDTree(points).query(
            points, NEIGHBOURS + 1, distance_upper_bound=FARTHEST
        )
        moved = np.where(distance > 0.01, distance, np.inf).min(axis=1)
        spacing = np.median(moved[np.isfinite(moved)]) if np.isfinite(moved).any() else 0.0
        rows, columns = np.nonzero(distance <= max(NEARBY, 1.5 * spacing))
        codes += [rows * count + other[rows, columns], other[rows, columns] * count + rows]
    start, end = np.divmod(np.unique(np.concatenate(codes)), count)
    found = Transitions(start, end, to_action(poses.between(tool[start], tool[end])))
    return found.where((start != end) & (np.linalg.norm(found.actions, axis=1) <= FARTHEST))


def hold_out(episodes: Indices, rng: np.random.Generator) -> Mask:
    """The validation rows: whole episodes, or single rows if no episode is small enough."""
    wanted = HELD_OUT * len(episodes)
    names, sizes = np.unique(episodes, return_counts=True)
    order = rng.permutation(np.flatnonzero(sizes <= 1.5 * wanted))
    if sizes[order].sum() < wanted:
        return rng.permutation(len(episodes)) < wanted
    enough = np.searchsorted(np.cumsum(sizes[order]), wanted) + 1
    return np.isin(episodes, names[order[:enough]])
