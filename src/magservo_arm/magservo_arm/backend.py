"""What the driver needs of an arm. Nothing here blocks or reads a clock."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from magservo_arm.kinematics import Chain
from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array

STILL_TIME = 0.04  # an arm whose readings agree for this long is at rest


def identity() -> Array:
    """The pose of a frame in itself."""
    return np.array([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Reading:
    """The arm's own account of where it is."""

    pose: Array
    """(7,) The tool in the arm's frame."""
    asked: float = 0.0
    """The reading is no older than this time on the steady clock."""
    tool_frame: Array = field(default_factory=identity)
    """(7,) The tool point in the flange's frame."""
    work_frame: Array = field(default_factory=identity)
    """(7,) The arm's frame, which poses are given in, in the frame of its base."""
    joints: Array | None = None
    """(7,) Radians, if the back end knows them."""
    chain: Chain = field(default_factory=Chain)
    error: str = ""
    """What the arm says is wrong with it, in words."""


def is_near(pose: Array, other: Array, tolerance: float) -> bool:
    """Whether two poses are within `tolerance` metres, and a degree for each millimetre of it."""
    return bool(
        np.all(poses.magnitude(poses.between(pose, other)) <= (tolerance, tolerance / MM * DEG))
    )


class Backend(Protocol):
    """A link to one arm. Any call raises `DeviceError` once the link is of no more use."""

    @property
    def reading(self) -> Reading | None:
        """The newest reading; each is a new object."""

    @property
    def moving(self) -> bool:
        """Whether the last `move` has yet to end."""

    @property
    def failure(self) -> str:
        """Why the arm gave the last `move` up, if it did."""

    def fileno(self) -> int | None:
        """What becomes readable when there is work for `update`, if anything does."""

    def update(self, now: float) -> None:
        """Take in what the arm has sent."""

    def ask(self, now: float) -> None:
        """Have a new reading arrive soon."""

    def move(self, pose: Array, speed: float, now: float) -> None:
        """Start a straight move, at `speed` m/s."""

    def stream(self, pose: Array, now: float) -> None:
        """Have the arm follow this pose in place of the last one."""

    def stop(self, now: float) -> None:
        """Halt as fast as the arm can."""

    def clear_errors(self, now: float) -> None: ...

    def close(self) -> None: ...
