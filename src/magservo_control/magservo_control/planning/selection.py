"""Choosing the mode (Eq. 23 and the hysteresis), and vetting a candidate action."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from magservo_core import poses
from magservo_core.arrays import Array
from magservo_model import Model
from magservo_model.actions import to_increment

Feasible = Callable[[Array], bool]
"""The guard's yes or no to an increment from the present pose."""


def within_hysteresis(was_fine: bool, error: float, enter: float, leave: float) -> bool:
    """Whether the error alone calls for fine control."""
    return error <= leave if was_fine else error < enter


def is_reliable(model: Model, jacobian: Array) -> bool:
    """Eq. 23, over the directions that the model can servo."""
    if not np.isfinite(jacobian).all():
        return False
    singular = np.linalg.svd(jacobian @ model.directions, compute_uv=False)
    limits = model.thresholds
    return bool(singular[-1] >= max(limits.sigma_floor, singular[0] / limits.kappa_max))


def recoveries(action: Array) -> Iterator[Array]:
    """Lesser versions of a rejected action: without one of its axes, halved, and axis by axis."""
    weakest_first = np.eye(6)[np.argsort(np.abs(action))]
    yield from action * (1 - weakest_first)
    yield action / 2
    yield from action * weakest_first[::-1]


class Validator:
    """The last word on every action: finite, in bounds, feasible and an improvement."""

    def __init__(self, model: Model, step_limit: Array, feasible: Feasible | None) -> None:
        self._observable = model.observable
        self._limit = step_limit * (1 - 1e-9)  # so that rounding cannot put it over the guard's
        self._feasible = feasible

    def first(
        self, candidates: Iterable[Array | None], improves: Callable[[Array], bool] = lambda _: True
    ) -> Array | None:
        """The increment for the first admissible action, or None."""
        for action in candidates:
            if action is None or not np.isfinite(action).all():
                continue
            increment = poses.shorten(self._observable @ to_increment(action), self._limit)
            if not increment.any() or not improves(action):
                continue
            if self._feasible is None or self._feasible(increment):
                return increment
        return None
