"""What to ask of the controller, and what comes back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from magservo_control.step import Step
from magservo_core.arrays import Array
from magservo_core.errors import InputError
from magservo_core.robot import Robot
from magservo_core.target import Target

Ending = Literal["reached", "stepped", "cancelled", "refused", "failed"]


@dataclass(frozen=True, eq=False)
class Goal:
    """One target or a path, given either as frames or by the name that it was taught under."""

    targets: Sequence[Target] = ()
    name: str = ""
    profile: str = "default"
    tolerance: tuple[float, float] | None = None
    """Metres and radians; None for the profile's own."""
    speed: float | None = None
    """Metres a second. Giving one selects continuous mode."""
    hold: bool = False
    """Stay on the last target until stopped."""
    single_step: bool = False
    """End after one move."""

    def __post_init__(self) -> None:
        if bool(self.name) == bool(len(self.targets)):
            raise InputError("A goal needs either the name of a taught target or targets' frames.")
        if self.single_step and (self.hold or self.speed is not None):
            raise InputError("single_step cannot be combined with hold or speed. Drop one of them.")


@dataclass(frozen=True, eq=False)
class StepRecord:
    """One frame of a run: where the arm was, what the board read, and what was decided."""

    time: float
    """Seconds since the goal began."""
    pose: Array
    """(7,) As the arm reported it, before the step's increment. For scoring only."""
    field: Array
    """(sensors, 3) Raw tesla."""
    step: Step


@dataclass(frozen=True, eq=False)
class Outcome:
    """How a goal ended."""

    ending: Ending
    status: str
    """The cause, and what to do about it."""
    steps: tuple[StepRecord, ...] = ()

    @property
    def reached(self) -> bool:
        return self.ending == "reached"


OnStep = Callable[[StepRecord], object]


class ServoRobot(Robot, Protocol):
    """A `Robot` with a controller."""

    def servo(self, goal: Goal, on_step: OnStep | None = None) -> Outcome:
        """Run a goal to its end, showing each step to `on_step`, which may call `stop` to cancel.

        A goal that is turned down before any motion raises `RefusedError`. One that fails on the
        way returns its `Outcome`. Any exception, Ctrl-C too, stops the arm before it passes on.
        """
