"""Does the field change with the arm's moves as the model says that it should?

No single frame shows a replayed recording or a wrong tool frame, and one magnet of two looks much
like both from higher up. Their answer to a move gives them away.
"""

from typing import Literal

import numpy as np

from magservo_control.policies.base import Run, Sample
from magservo_core.arrays import Array
from magservo_model.actions import to_action
from magservo_model.preprocessing import finite_chips

WINDOW = 0.3
"""Each test covers at least this much travel, in normalised actions: 3 mm or 3°."""
MEAN_NOISE, RARE_NOISE = 12.0, 30.0
"""χ² of two frames' noise along the slope: on average, and one time in fifty."""
STRICT, LENIENT = 0.15, 0.7
"""The share by which an answer may be off: if the field looks unlike the taught one, and if not."""
UNANSWERED = (
    "The field does not follow the arm's moves: the frames are stale, a magnet is missing, or the "
    "tool frame is not the model's. Check the tool, then run `magservo doctor --move`."
)


class ResponseCheck:
    """Two wrong answers in a row fail, unless a pause between them shows the board moving."""

    def __init__(self, run: Run) -> None:
        self._model, first = run.model, run.references[0]
        self._noise = run.references.noise.reshape(-1, 1)
        self._taught_misfit = run.model.misfit(first.field, first.mask, first.latent)
        self._anchor: Sample | None = None
        self._slope: Array = np.zeros(0)
        self._expected: Array = np.zeros(0)
        self._travel = 0.0
        self._doubted = self._pausing = False

    def check(self, sample: Sample) -> Literal["go", "pause", "fail"]:
        if self._anchor is None:
            self._restart(sample)
            return "go"
        action = to_action(sample.moved)
        self._expected = self._expected + 0.5 * (sample.slope + self._slope) @ action
        self._slope = sample.slope
        self._travel += float(np.linalg.norm(action))
        if self._travel < WINDOW and not self._pausing:
            return "go"
        wrong = self._is_wrong(self._anchor, sample)
        self._restart(sample)
        if self._pausing:
            self._pausing, self._doubted = False, not wrong
            return "go"
        if wrong and self._doubted:
            return "fail"
        self._pausing, self._doubted = wrong, False
        return "pause" if wrong else "go"

    def _is_wrong(self, anchor: Sample, sample: Sample) -> bool:
        rows = np.repeat(sample.mask & anchor.mask, 3)
        seen = (sample.field - anchor.field).ravel()
        both: Array = (np.column_stack([seen - self._expected, self._expected]) / self._noise)[rows]
        basis = np.linalg.qr((sample.slope @ self._model.directions / self._noise)[rows])[0]
        missed, expected = np.sum((basis.T @ both) ** 2, axis=0)
        misfit = self._model.misfit(sample.field, finite_chips(sample.field), sample.latent)
        if misfit < 2 * self._taught_misfit + 0.03:
            return bool(missed > RARE_NOISE + LENIENT**2 * expected)
        # If the model misses even the taught field, as with an extra magnet, so will its slope.
        allowed = max(STRICT, 4 * self._model.thresholds.motion_error) + 3 * self._taught_misfit
        return bool(missed > max(RARE_NOISE, MEAN_NOISE + min(allowed, LENIENT) ** 2 * expected))

    def _restart(self, sample: Sample) -> None:
        self._anchor, self._slope = sample, sample.slope
        self._expected, self._travel = np.zeros(len(sample.slope)), 0.0
