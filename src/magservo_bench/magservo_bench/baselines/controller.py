"""What the baselines share: `Servo`'s interface, step limits, and a budget of frames and moves."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from magservo_control.settings import ServoSettings
from magservo_control.step import Step
from magservo_core import poses
from magservo_core.arrays import Array
from magservo_core.errors import InputError
from magservo_core.rig import Rig
from magservo_core.target import Target

APPROACH_FRAMES = 200  # to get to the start of a path, before its budget applies
# The share of a step to try on each axis, when the guard refuses the whole of it.
FALLBACKS = [poses.per_axis(*share) for share in [(1, 1), (1, 0), (0, 1), (0.3, 0.3)]]


@dataclass(frozen=True)
class Budget:
    """What a controller may spend on each target."""

    frames: int
    moves: int | None = None
    """None allows a move after every frame."""


REACH = Budget(frames=100)
WAYPOINT = Budget(frames=6, moves=2)


class Estimator(ABC):
    """Turns background-corrected fields and measured moves into the move that is left to make."""

    @abstractmethod
    def reset(self) -> None:
        """Forget the last run."""

    @abstractmethod
    def aim(self, field: Array) -> None:
        """Take the mean of a target's taught frames as the goal."""

    @abstractmethod
    def observe(self, field: Array, moved: Array | None) -> None:
        """Take in a frame, and the increment since the last one if it is known."""

    @abstractmethod
    def error(self) -> Array:
        """(6,) The increment from here to the goal."""


class Baseline:
    """Moves by an estimator's error, and spends its whole budget, since more frames always help."""

    def __init__(
        self,
        estimator: Estimator,
        rig: Rig,
        budget: Budget = REACH,
        background: Array | None = None,
        feasible: Callable[[Array], bool] | None = None,
    ) -> None:
        self._estimator = estimator
        self._limit = rig.arm.step_limit
        self._budget = budget
        self.background = background
        self._feasible = feasible or (lambda increment: True)
        self._targets: Sequence[Target] = ()

    def start(self, targets: Sequence[Target]) -> None:
        if not targets:
            raise InputError("A baseline needs at least one target, but got none.")
        self._targets = targets
        self._approach_left = APPROACH_FRAMES if len(targets) > 1 else 0
        self._estimator.reset()
        self._aim(0)

    def step(self, field: Array, moved: Array | None) -> Step:
        if not self._targets:
            raise InputError("Call start(targets) before step().")
        if self._spent == self._budget.frames and not self._on_last:
            self._aim(self._waypoint + 1)
        self._estimator.observe(_less(field, self.background), moved)
        error = self._estimator.error()

        if self._approach_left and np.any(np.abs(error) > self._limit):
            self._approach_left -= 1
            return self._report(error, move=True)
        self._approach_left = 0
        self._spent += 1
        if self._on_last and self._spent >= self._budget.frames:
            return self._report(error, move=False, done=True)
        return self._report(error, move=self._move_is_due())

    @property
    def _on_last(self) -> bool:
        return self._waypoint == len(self._targets) - 1

    def _aim(self, waypoint: int) -> None:
        target = self._targets[waypoint]
        mean = np.ma.masked_invalid(target.frames).mean(axis=0).filled(np.nan)
        then = self.background if target.background is None else target.background
        self._estimator.aim(_less(mean, then))
        self._waypoint, self._spent = waypoint, 0

    def _move_is_due(self) -> bool:
        """The first move comes at once, and the last as late as it can, on the best estimate."""
        if self._budget.moves is None:
            return True
        latest = self._budget.frames - self._on_last  # the last target's last frame judges
        return self._spent in np.linspace(1, latest, self._budget.moves).round()

    def _report(self, error: Array, move: bool, done: bool = False) -> Step:
        tries = (poses.shorten(error, self._limit) * share for share in FALLBACKS if move)
        increment = next(filter(self._feasible, tries), np.zeros(6))
        reached = done and bool(np.all(poses.magnitude(error) <= ServoSettings().tolerance))
        ending = "reached" if reached else "The frames are spent, short of the target."
        return Step(
            increment=increment,
            waypoint=self._waypoint,
            done=done,
            reached=reached,
            status=ending if done else "servoing",
            mode="stopped" if done else "fine",
            error=error,
            uncertainty=np.full(2, np.nan),
        )


def _less(field: Array, background: Array | None) -> Array:
    return field if background is None else field - background
