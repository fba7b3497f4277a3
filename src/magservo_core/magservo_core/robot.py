"""What a workflow needs of a rig, whether it is simulated in-process or runs under ROS."""

from typing import Protocol

from magservo_core.arrays import Array
from magservo_core.rig import Rig


class Robot(Protocol):
    """A board and a guarded arm. Every call blocks until it is done.

    A move that the guard turns down raises `RefusedError`; a failed device raises `DeviceError`.
    """

    @property
    def rig(self) -> Rig: ...

    def now(self) -> float:
        """Seconds on a steady clock, which is simulated time in-process."""

    def pose(self) -> Array:
        """The tool's pose, as the arm reports it."""

    def tool_frame(self) -> Array:
        """The tool point in the flange's frame, as the arm's controller is set."""

    def frames(self, count: int) -> Array:
        """New frames, (count, sensors, 3), all taken after the arm has settled."""

    def step(self, increment: Array) -> Array:
        """Make one bounded step, and return the measured increment."""

    def go_to(self, pose: Array) -> None:
        """Move in a straight line to a pose in the workspace."""

    def park(self) -> None:
        """Take the tool away from the board along its taught route, for a background."""

    def home(self) -> None:
        """Bring the tool to the centre of the workspace, from there or from inside it."""

    def stop(self) -> None:
        """Halt the arm now."""
