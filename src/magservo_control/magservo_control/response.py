"""Does the field change with the arm's moves as the model says that it should?

No single frame shows a replayed recording or a wrong tool frame, and one magnet of two looks much
like both from higher up. Their answer to a move gives them away.
"""

from typing import Literal

import numpy as np

from magservo_control.policies.base import Run, Sample
from magservo_core.arrays import Array
from magservo_model.actions import to_action

WINDOW = 0.3
"""Each test covers at least this much travel, in normalised actions: 3 mm or 3°."""
NOISE = 36.0
"""χ² that the noise of two frames passes, along the slope, less than once in a hundred times."""
UNANSWERED = (
    "The field does not follow the arm's moves: the frames are stale, a magnet is missing, or the "
    "tool frame is not the model's. Check the tool, then run `magservo doctor --move`."
)


class ResponseCheck:
    """Two wrong answers in a row fail, unless a pause between them shows the board moving."""

    def __init__(self, run: Run) -> None:
        self._directions = run.model.directions
        self._noise = run.references.noise.reshape(-1, 1)
        # If the model misses even the taught field, as with an extra magnet, so will its slope.
        error = max(0.15, 4 * run.model.thresholds.motion_error) + 3 * run.references[0].misfit
        self._allowed = min(error, 0.7)
        self._anchor: Sample | None = None
        self._slope = self._expected = np.zeros(0)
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
        basis = np.linalg.qr((sample.slope @ self._directions / self._noise)[rows])[0]
        missed, expected = np.sum((basis.T @ both) ** 2, axis=0)
        return bool(missed > NOISE + self._allowed**2 * expected)

    def _restart(self, sample: Sample) -> None:
        self._anchor, self._slope = sample, sample.slope
        self._expected, self._travel = np.zeros(len(sample.slope)), 0.0
