"""Levenberg–Marquardt over states that hold rotations, which SciPy's solvers cannot step."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from magservo_core.arrays import Array

State = TypeVar("State")
TOLERANCE = 1e-4


class Quadratic(NamedTuple):
    """A sum of squares |r|² near one state, where r changes by J · step."""

    cost: float
    gradient: Array
    """Jᵀ r"""
    hessian: Array
    """Jᵀ J"""


def levenberg_marquardt(
    expand: Callable[[State], Quadratic],
    shift: Callable[[State, Array], State],
    state: State,
    iterations: int,
) -> tuple[State, Quadratic]:
    """Descend until a step promises less than `TOLERANCE` of the cost."""
    damping = 1e-4
    here = expand(state)
    for _ in range(iterations):
        scale = np.diag(np.diag(here.hessian))
        step = -np.linalg.solve(here.hessian + damping * scale, here.gradient)
        settled = -step @ here.gradient < TOLERANCE * here.cost
        trial = shift(state, step)
        there = expand(trial)
        if there.cost < here.cost:
            state, here, damping = trial, there, damping / 10
        else:
            damping = max(10 * damping, 1e-4)
        if settled:
            break
    return state, here
