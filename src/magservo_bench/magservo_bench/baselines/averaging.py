"""How much each new frame counts, when frames are averaged through the measured moves."""

from dataclasses import dataclass, field

import numpy as np

from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array

# The unit of motion below: these are about equally hard to see in the field.
UNIT_MOVE = poses.per_axis(1 * MM, 1.5 * DEG)
JUMP = 2.0  # units; a surprise this large is no noise, so the board has moved


@dataclass
class Averaging:
    """A scalar Kalman filter's gain: a running mean at rest, which forgets as the tool moves."""

    drift: float
    """The error that one unit of motion adds to the estimate, in units of one frame's noise."""
    _variance: float = field(default=np.inf, init=False)

    def reset(self) -> None:
        self._variance = np.inf

    def gain(self, moved: Array | None, surprise: Array) -> float:
        """The weight of a frame that lies the increment `surprise` from where it was expected."""
        if moved is None or np.linalg.norm(surprise / UNIT_MOVE) > JUMP:
            self.reset()
        else:
            self._variance += self.drift**2 * float(np.sum((moved / UNIT_MOVE) ** 2))
        self._variance = 1 / (1 + 1 / self._variance)
        return self._variance  # in units of a frame's variance, which makes it the gain, too
