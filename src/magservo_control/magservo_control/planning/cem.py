"""The paper's planner: the cross-entropy method."""

import numpy as np

from magservo_control.planning.problem import Problem
from magservo_core.arrays import Array

ELITE_SHARE = 0.08
SHARED_NOISE = 0.7
"""Good plans hold a direction, so most of a sample's variance is shared along the horizon."""


def plan_by_sampling(problem: Problem, guess: Array, rng: np.random.Generator) -> Array:
    """The last round's elite plans, (elites, horizon, 6), best first."""
    samples = problem.settings.samples
    mean, spread = guess, np.broadcast_to(problem.limit, guess.shape)
    elites = guess[None]
    for _ in range(problem.settings.rounds):
        noise = np.sqrt(SHARED_NOISE) * rng.standard_normal((samples, 1, 6))
        noise = noise + np.sqrt(1 - SHARED_NOISE) * rng.standard_normal((samples, *guess.shape))
        plans = mean + spread * noise
        plans[0], plans[1] = mean, elites[0]
        plans = problem.clip(plans)
        elites = plans[np.argsort(problem.cost(plans))[: max(2, int(ELITE_SHARE * samples))]]
        mean, spread = elites.mean(axis=0), 0.2 * spread + elites.std(axis=0)
    return elites
