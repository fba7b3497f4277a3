"""What the dipoles leave unexplained, as far as it can be predicted from them.

Soft iron answers the field linearly, and the field at the iron is nearly a linear blend of that at
the chips. So a ridge regression of the residual on all the predicted readings takes up most of it.
"""

from dataclasses import dataclass

import numpy as np

from magservo_core.arrays import Array
from magservo_core.recording import Recording
from magservo_physics.fitting.result import Fit

MAX_ROWS = 5000
RIDGES = 10.0 ** np.arange(-9, 3)  # shares of the strongest feature's power; the last turns it off
SPIKE = 10.0  # times the RMS residual


@dataclass(frozen=True, eq=False)
class Refined:
    """A fit, and a linear correction to its readings."""

    fit: Fit
    blend: Array
    """(channels + 1, channels)"""

    def reading(self, tools: Array) -> Array:
        """Predicted raw tesla, (n, sensors, 3), for tool poses (n, 7)."""
        plain = self.fit.reading(tools)
        return plain + (_features(self.fit, plain) @ self.blend).reshape(plain.shape)


def refine(fit: Fit, recording: Recording, rng: np.random.Generator) -> Refined:
    """Regress the residual, with the ridge that predicts best when each row is left out."""
    rows = rng.permutation(len(recording))[:MAX_ROWS]
    plain = fit.reading(recording.poses[rows])
    residuals = (recording.fields[rows] - plain) * fit.fitted[:, None]
    residuals = np.where(np.abs(residuals) < SPIKE * fit.residual, residuals, 0)
    residuals = residuals.reshape(len(rows), -1)
    left, strengths, right = np.linalg.svd(_features(fit, plain), full_matrices=False)
    along = left.T @ residuals

    def left_out_error(ridge: float) -> float:
        kept = strengths**2 / (strengths**2 + ridge)
        missed = residuals - (left * kept) @ along
        return float(np.mean((missed / (1 - left**2 @ kept)[:, None]) ** 2))

    ridge = min(RIDGES * strengths[0] ** 2, key=left_out_error)
    return Refined(fit, (right.T * strengths / (strengths**2 + ridge)) @ along)


def _features(fit: Fit, readings: Array) -> Array:
    fields = (readings - fit.offsets).reshape(len(readings), -1) / fit.signal
    return np.column_stack([fields, np.ones(len(fields))])
