"""The coarse planning problem, Eqs. 17 to 19."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from magservo_control.settings import ServoSettings
from magservo_core.arrays import Array
from magservo_model import Model
from magservo_model.actions import ACTION_SCALE


@dataclass(frozen=True, eq=False)
class Problem:
    """A plan is (horizon, 6) actions. A stack of plans is evaluated side by side."""

    model: Model
    settings: ServoSettings
    latent: Array
    references: Array
    """(horizon, latent) Where each action should lead."""
    previous: Array
    """(6,) The action requested last."""
    metric: Array | None = None
    """(n, latent) Weights the latent error. The paper weights nothing."""

    @cached_property
    def limit(self) -> Array:
        return self.settings.step_limit / ACTION_SCALE

    @cached_property
    def change_limit(self) -> Array:
        return self.settings.max_change * self.limit

    def rollout(self, plan: Array) -> Array:
        """Eq. 17: the latent after each action, (…, horizon, latent)."""
        latents = [self.latent]
        for action in plan.astype(np.float32).swapaxes(0, -2):
            latents.append(self.model.networks.advance(latents[-1], action))
        return np.stack(latents[1:], axis=-2)

    def errors(self, latents: Array) -> Array:
        errors = latents - self.references
        return errors if self.metric is None else errors @ self.metric.T

    def cost(self, plan: Array) -> Array:
        """Eq. 18. A rollout that is not finite costs infinity."""
        cost = (
            np.sum(self.errors(self.rollout(plan)) ** 2, axis=(-2, -1))
            + self.settings.action_weight * np.sum(plan**2, axis=(-2, -1))
            + self.settings.change_weight * np.sum(np.diff(plan, axis=-2) ** 2, axis=(-2, -1))
        )
        return np.where(np.isfinite(cost), cost, np.inf)

    def clip(self, plan: Array) -> Array:
        """Eq. 19: bring each action within its bounds, given the one before it."""
        limit, change = self.limit, self.change_limit
        actions = [np.clip(self.previous, -limit, limit)]
        usable = self.model.directions
        for action in (plan @ usable @ usable.T).swapaxes(0, -2):
            lowest = np.maximum(-limit, actions[-1] - change)
            actions.append(np.clip(action, lowest, np.minimum(limit, actions[-1] + change)))
        return np.stack(actions[1:], axis=-2)
