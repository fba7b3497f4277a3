"""What a `Session` asks of whoever drives it, and the arm's reply."""

from dataclasses import dataclass

from magservo_control.goal import Ending, StepRecord
from magservo_core.arrays import Array


@dataclass(frozen=True)
class Claim:
    """Become the arm's one owner, or stay so. The arm replies."""

    id: int


@dataclass(frozen=True, eq=False)
class Move:
    """Make one step. The arm replies once it has settled."""

    id: int
    increment: Array


@dataclass(frozen=True, eq=False)
class Stream:
    """Head for `pose`, which is `increment` from the last measured one. Only a refusal replies."""

    id: int
    increment: Array
    pose: Array


@dataclass(frozen=True)
class Halt:
    """Stop the arm now, and give it up."""


@dataclass(frozen=True)
class End:
    """The goal is over. No command follows."""

    ending: Ending
    status: str


ArmRequest = Claim | Move | Stream | Halt
Command = ArmRequest | StepRecord | End
"""A `StepRecord` is there to be shown or kept."""


@dataclass(frozen=True, eq=False)
class Reply:
    """The arm's answer to the command with this id."""

    id: int
    pose: Array
    problem: str = ""
    """Why the command was refused or cut short; empty if it was carried out."""
