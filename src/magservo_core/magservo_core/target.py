"""A taught reading to return to."""

from dataclasses import dataclass

from magservo_core.arrays import Array, as_array
from magservo_core.errors import InputError


@dataclass(frozen=True, eq=False)
class Target:
    """Raw frames taken at one pose. It holds no pose, so the controller cannot see one.

    `frames` is (n, sensors, 3) in tesla, with NaN for an invalid chip. `background` is the
    magnet-free field, (sensors, 3), of the time when the frames were taken.
    """

    frames: Array
    background: Array | None = None

    def __post_init__(self) -> None:
        frames = as_array(self.frames, (None, None, 3), "A target's frames")
        if len(frames) == 0:
            raise InputError("A target needs at least one frame, but got none.")
        object.__setattr__(self, "frames", frames)
        if self.background is not None:
            background = as_array(self.background, frames.shape[1:], "A target's background")
            object.__setattr__(self, "background", background)
