"""What a control law is given, and what it hands back."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from magservo_control.planning.selection import Validator
from magservo_control.references import References
from magservo_control.settings import ServoSettings
from magservo_control.step import Mode
from magservo_core.arrays import Array, Mask
from magservo_model import Model


@dataclass(frozen=True, eq=False)
class Run:
    """What stays the same from `Servo.start` to the end."""

    model: Model
    settings: ServoSettings
    references: References
    validator: Validator
    rng: np.random.Generator
    hold: bool

    @property
    def last(self) -> int:
        return len(self.references) - 1


@dataclass(frozen=True, eq=False)
class Sample:
    """A sound frame, and the motion that led to it."""

    field: Array
    """(sensors, 3) Corrected tesla."""
    mask: Mask
    latent: Array
    jacobian: Array
    slope: Array
    """(3 × sensors, 6) Tesla per normalised action."""
    moved: Array
    """(6,) The increment since the last sample."""
    measured: bool
    """False if `moved` is only what was asked for."""
    stamp: float


@dataclass(frozen=True, eq=False)
class Decision:
    """`error` and `uncertainty` are as in `Step`."""

    waypoint: int
    mode: Mode
    error: Array
    mask: Mask
    increment: Array = field(default_factory=lambda: np.zeros(6))
    uncertainty: Array = field(default_factory=lambda: np.full(2, np.nan))
    arrived: bool = False
    """The tool is at its target, so a lack of progress is no fault."""
    blocked: bool = False
    """A move was wanted, but none was admissible."""
    verdict: str = ""
    """Set when the run is over."""
    reached: bool = False


class Policy(Protocol):
    def decide(self, sample: Sample) -> Decision: ...
