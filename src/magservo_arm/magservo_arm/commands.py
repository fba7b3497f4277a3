"""What goes into the driver and what comes out; `magservo_msgs` mirrors each of these."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Protocol

import numpy as np

from magservo_arm.backend import Reading, identity
from magservo_core.arrays import Array


class Kind(IntEnum):
    STEP = 1
    GO_TO = 2
    STREAM = 3
    HALT = 4
    CLAIM = 5
    HOME = 6
    PARK = 7


class Outcome(IntEnum):
    DONE = 1
    REFUSED = 2
    FAILED = 3
    PARTWAY = 4


@dataclass(frozen=True, eq=False)
class Command:
    """A request that moves the arm by one bounded step at most."""

    kind: Kind
    owner: str = ""
    id: int = 0
    increment: Array = field(default_factory=lambda: np.zeros(6))
    pose: Array = field(default_factory=identity)
    from_outside: bool = False
    """Allow a slow, inward move from outside the workspace."""


@dataclass(frozen=True, eq=False)
class Result:
    """The answer to one command."""

    outcome: Outcome
    owner: str
    id: int
    pose: Array
    """(7,) Measured."""
    moved: Array = field(default_factory=lambda: np.zeros(6))
    """(6,) Measured."""
    reason: str = ""
    arrived: float = 0.0
    """When the arm said that the move had ended, on the driver's clock."""


@dataclass(frozen=True)
class State:
    connected: bool
    enabled: bool
    moving: bool
    owner: str
    fault: str
    """Latched until a person resets it; empty if there is none."""


class Listener(Protocol):
    """Where the driver's output goes. None of these may block."""

    def on_result(self, result: Result) -> None: ...

    def on_reading(self, reading: Reading) -> None: ...

    def on_state(self, state: State) -> None: ...
