"""A running mean of the field that the arm's own moves do not spoil."""

import numpy as np

from magservo_core.arrays import Array, Mask
from magservo_model import Model

SURPRISE = 7.0
"""An F statistic that noise alone passes about once in a million frames."""
RECENT = 0.12
"""Weight of the newest frame in the average that shows small shifts of the board."""
LEAST_MOTION_ERROR = 0.02
CLEAR_CHANGE = 20.0**2
"""A move that changes the field by this much, in squared noise, puts the slope to the test."""
MOVES_REMEMBERED = 15


class FieldFilter:
    """A Kalman filter with one gain for all channels.

    Each move carries the mean along the model's slope, and costs it some trust: more if the slope
    has lately been wrong, as with an extra magnet on the arm. If frames disagree with the mean as a
    move would make them, the board has moved, and it starts again.
    """

    def __init__(self, model: Model, noise: Array) -> None:
        self._directions = model.directions
        # A slope's errors gather in about twice the pose's six directions.
        self._least_loss = max(model.thresholds.motion_error, LEAST_MOTION_ERROR) ** 2 / 12
        self._missed, self._tested = 0.0, 10 * CLEAR_CHANGE
        self._noise = noise.ravel()
        self._slope: Array = np.zeros((noise.size, 6))
        self._recent = np.zeros(noise.size)
        self._known: Mask = np.zeros(noise.size, dtype=bool)
        self.mean: Array = np.zeros(noise.size)
        """(3 × sensors,) Corrected tesla."""
        self.variance = np.inf
        """Of the mean, in units of one frame's."""
        self.age = 0
        """Frames since it last started."""

    def update(self, field: Array, mask: Mask, slope: Array, moved: Array, doubt: Array) -> None:
        """Take in a frame. `moved` is the action since the last one, known to ± `doubt`."""
        change = 0.5 * (slope + self._slope) @ moved
        size = float(np.sum((change / self._noise) ** 2))
        self.mean, self._slope = self.mean + change, slope
        before = self.variance + float(np.sum((slope * doubt / self._noise[:, None]) ** 2)) / 12
        # A wrong slope errs the same way move after move, so it counts double.
        self.variance = before + size * max(self._least_loss, 2 * self._missed / self._tested)

        rows, values = np.repeat(mask, 3), np.nan_to_num(field.ravel())
        self.mean = np.where(rows & ~self._known, values, self.mean)
        self._known |= rows
        innovation = np.where(rows, values - self.mean, 0.0)
        self._recent += RECENT * (innovation - self._recent)
        surprised = True
        if self.age:
            along, across = self._energies(np.stack([innovation, self._recent]), rows)
            expected = np.array([1.0, RECENT / (2 - RECENT)]) + self.variance
            surprised = bool(np.any(along > SURPRISE * np.maximum(expected, across)))
            if size > CLEAR_CHANGE:
                kept = 1 - 1 / MOVES_REMEMBERED
                # Capped, so that one jump of the board is not taken for a wrong slope for long.
                self._missed = kept * self._missed + min(float(along[0]), SURPRISE) - 1 - before
                self._tested = kept * self._tested + size
        if surprised:
            self.mean, self.variance, self.age = self.mean + innovation, 1.0, 1
            self._known, self._recent = rows, np.zeros_like(self._recent)
        else:
            gain = self.variance / (self.variance + 1)
            self.mean, self.variance, self.age = self.mean + gain * innovation, gain, self.age + 1

    def _energies(self, differences: Array, rows: Mask) -> tuple[Array, Array]:
        """Mean squares, in noise, of each difference along the model's slope and across it."""
        basis = np.linalg.qr(self._slope[rows] @ self._directions / self._noise[rows, None])[0]
        scaled = differences[:, rows] / self._noise[rows]
        along, count = np.sum((scaled @ basis) ** 2, axis=1), basis.shape[1]
        return along / count, (np.sum(scaled**2, axis=1) - along) / max(len(basis) - count, 1)
