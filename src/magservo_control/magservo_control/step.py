"""What the controller returns for each frame."""

from dataclasses import dataclass
from typing import Literal

from magservo_core.arrays import Array

Mode = Literal["coarse", "fine", "refine", "recovery", "hold", "stream", "stopped"]


@dataclass(frozen=True, eq=False)
class Step:
    """The next move, and the controller's view of where it stands."""

    increment: Array
    """(6,) Metres and radians in the tool's frame. Zeros mean hold still."""
    waypoint: int
    """Index of the active target, from 0."""
    done: bool
    reached: bool
    status: str
    """What is happening or, once done, how it ended and what to do about it."""
    mode: Mode
    error: Array
    """(6,) The estimated move from here to the active target; NaN if unknown."""
    uncertainty: Array
    """(2,) RMS uncertainty of that estimate, in metres and radians; NaN if unknown."""
    masked: tuple[int, ...] = ()
    """The chips that are being left out."""
