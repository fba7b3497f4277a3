"""A straight approach that keeps to Eq. 19, for the planner to follow.

Descending the latent error greedily tilts the tool to mimic far fields, and leaves the workspace.
A straight line between two poses inside it does not.
"""

import numpy as np

from magservo_control.planning.problem import Problem
from magservo_core import poses
from magservo_core.arrays import Array


def straight_plan(problem: Problem, remaining: Array) -> Array:
    """(horizon, 6) actions that cover the action `remaining`, speeding up and braking in line."""
    limit, change = problem.limit, problem.change_limit
    plan = [problem.previous]
    for _ in range(problem.settings.horizon):
        # The largest step from which stopping in time is possible: v (v + change) / 2 change = d.
        braking = np.sqrt(change**2 / 4 + 2 * change * np.abs(remaining)) - change / 2
        wanted = poses.shorten(remaining, np.clip(braking, change, np.maximum(limit, change)))
        wanted = poses.shorten(wanted, limit)
        plan.append(plan[-1] + poses.shorten(wanted - plan[-1], change))
        remaining = remaining - plan[-1]
    return np.stack(plan[1:])
