"""A running mean of the field that the arm's own moves do not spoil."""

import numpy as np

from magservo_core.arrays import Array, Mask
from magservo_model import Model

SURPRISE = 7.0
"""An F statistic that noise alone passes about once in a million frames."""
RECENT = 0.12
"""Weight of the newest frame in the average that shows small shifts of the board."""
LEAST_MOTION_ERROR = 0.02


class FieldFilter:
    """A Kalman filter with one gain for all channels.

    Each move carries the mean along the model's slope, and costs it some trust. If frames disagree
    with the mean as a move would make them, the board has moved, and it starts again.
    """

    def __init__(self, model: Model, noise: Array) -> None:
        self._directions = model.directions
        self._motion_error = max(model.thresholds.motion_error, LEAST_MOTION_ERROR)
        self._noise = noise.ravel()
        self._slope = np.zeros((noise.size, 6))
        self._recent = np.zeros(noise.size)
        self._known = np.zeros(noise.size, dtype=bool)
        self.mean = np.zeros(noise.size)
        """(3 × sensors,) Corrected tesla."""
        self.variance = np.inf
        """Of the mean, in units of one frame's."""
        self.age = 0
        """Frames since it last started."""

    def update(self, field: Array, mask: Mask, slope: Array, moved: Array, doubt: Array) -> None:
        """Take in a frame. `moved` is the action since the last one, known to ± `doubt`."""
        change = 0.5 * (slope + self._slope) @ moved
        unsure = np.sum((self._motion_error * change / self._noise) ** 2)
        unsure += np.sum((slope * doubt / self._noise[:, None]) ** 2)
        self.mean, self._slope = self.mean + change, slope
        self.variance += unsure / 12  # these errors gather in about twice the pose's six directions

        rows, values = np.repeat(mask, 3), np.nan_to_num(field.ravel())
        self.mean = np.where(rows & ~self._known, values, self.mean)
        self._known |= rows
        innovation = np.where(rows, values - self.mean, 0.0)
        self._recent += RECENT * (innovation - self._recent)
        if self.age and not self._surprised(innovation, rows):
            gain = self.variance / (self.variance + 1)
            self.mean, self.variance = self.mean + gain * innovation, gain
            self.age += 1
        else:
            self.mean, self.variance, self.age = self.mean + innovation, 1.0, 1
            self._known, self._recent = rows, np.zeros_like(self._recent)

    def _surprised(self, innovation: Array, rows: Mask) -> bool:
        """Whether this frame or the last few differ from the mean along the model's slope."""
        basis = np.linalg.qr(self._slope[rows] @ self._directions / self._noise[rows, None])[0]
        tested = np.stack([innovation, self._recent])[:, rows] / self._noise[rows]
        along = np.sum((tested @ basis) ** 2, axis=1)
        across = (np.sum(tested**2, axis=1) - along) / max(len(basis) - basis.shape[1], 1)
        expected = np.array([1.0, RECENT / (2 - RECENT)]) + self.variance
        return bool(np.any(along / basis.shape[1] > SURPRISE * np.maximum(expected, across)))
