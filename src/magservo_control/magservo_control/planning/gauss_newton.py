"""The default profile's planner: Eq. 18 by Gauss–Newton, under both bounds of Eq. 19."""

from functools import lru_cache

import numpy as np

from magservo_control.planning.bounded import bounded_least_squares
from magservo_control.planning.problem import Problem
from magservo_core.arrays import Array


def plan_by_descent(
    problem: Problem, guess: Array, iterations: int = 2, rolled: Array | None = None
) -> Array | None:
    """The best plan near `guess`, (horizon, 6); None if the model gives nothing finite.

    `rolled` is the rollout of the guess, if it is at hand.
    """
    settings, usable = problem.settings, problem.model.directions
    horizon = len(guess)
    sums, differences, spread = _operators(horizon, usable.tobytes())
    penalty = np.vstack(
        [
            np.sqrt(settings.action_weight) * spread,
            np.sqrt(settings.change_weight) * differences[6:],
        ]
    )
    rows = np.vstack([spread, differences])
    reach = np.repeat([problem.limit, problem.change_limit], horizon, axis=0)
    middle = np.zeros_like(reach)
    middle[horizon] = np.clip(problem.previous, -problem.limit, problem.limit)
    lowest, highest = (middle - reach).ravel(), (middle + reach).ravel()
    plan = guess
    for _ in range(iterations):
        latents = rolled if rolled is not None and plan is guess else problem.rollout(plan)
        # Over so short a horizon, a change δ to any earlier action shifts z_h by J(z_h) δ.
        slopes = problem.model.jacobian(latents)
        if problem.metric is not None:
            slopes = problem.metric @ slopes
        design = (slopes @ sums).reshape(-1, sums.shape[-1])
        predicted = design @ (plan @ usable).ravel()
        wanted = np.concatenate(
            [predicted - problem.errors(latents).ravel(), np.zeros(len(penalty))]
        )
        solution = bounded_least_squares(
            np.vstack([design, penalty]), wanted, rows, lowest, highest
        )
        if solution is None:
            return None
        plan = (spread @ solution).reshape(horizon, 6)
    return plan


@lru_cache(maxsize=8)
def _operators(horizon: int, usable: bytes) -> tuple[Array, Array, Array]:
    """Maps from the unknowns to running sums of actions, to their changes, and to the actions."""
    directions, identity = np.frombuffer(usable).reshape(6, -1), np.eye(horizon)
    return (
        np.kron(np.tri(horizon), directions).reshape(horizon, 6, -1),
        np.kron(identity - np.eye(horizon, k=-1), directions),
        np.kron(identity, directions),
    )
