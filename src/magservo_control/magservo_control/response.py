"""Does the field change with the arm's moves as the model says that it should?

No single frame shows a replayed recording or a wrong tool frame, and one magnet of two looks much
like both from higher up. Their answer to a move gives them away.
"""

from typing import Literal

import numpy as np

from magservo_control.policies.base import Run, Sample
from magservo_core.arrays import Array, Mask, finite_chips
from magservo_model.actions import to_action
from magservo_model.diagnosis import BAD_SHARE
from magservo_model.preprocessing import field_strength, middle

WINDOW = 0.3
"""Each test covers at least this much travel, in normalised actions: 3 mm or 3°."""
MEAN_NOISE, RARE_NOISE = 12.0, 30.0
"""χ² of two frames' noise along the slope: on average, and one time in fifty."""
STRANGE = 0.115
"""A frame is strange if its misfit exceeds the taught field's by this share of its strength."""
STRICT, LENIENT = 0.1, 0.7
"""The share by which an answer may be off: if the frame is strange, and if not."""
UNANSWERED = (
    "The field does not follow the arm's moves: the frames are stale, a magnet is missing, or the "
    "tool frame is not the model's. Check the tool, take a new background, and run "
    "`magservo doctor --move`."
)

Response = Literal["go", "probe", "pause", "fail"]
"""A probe is a move no longer than the next test needs."""


class ResponseCheck:
    """A wrong answer brings a pause, which shows whether the board was moving.

    If it was not, a strange frame fails at once, and any other on a second wrong answer.
    """

    def __init__(self, run: Run) -> None:
        self._model, first = run.model, run.references[0]
        self._noise = run.references.noise.reshape(-1, 1)
        self._taught_misfit = self._misfit(first.field, first.mask, first.latent)
        self._anchor: Sample | None = None
        self._slope: Array = np.zeros(0)
        self._expected: Array = np.zeros(0)
        self._travel = 0.0
        self._doubted = self._pausing = False

    def check(self, sample: Sample) -> Response:
        if self._anchor is None:
            self._restart(sample)
            return "go"
        action = to_action(sample.moved)
        self._expected = self._expected + 0.5 * (sample.slope + self._slope) @ action
        self._slope = sample.slope
        self._travel += float(np.linalg.norm(action))
        if self._travel < WINDOW and not self._pausing:
            return "probe" if self._doubted else "go"
        misfit = self._misfit(sample.field, finite_chips(sample.field), sample.latent)
        strange = misfit > self._taught_misfit + STRANGE
        wrong = self._is_wrong(self._anchor, sample, strange and not self._pausing)
        self._restart(sample)
        if self._pausing:
            self._pausing, self._doubted = False, not wrong
            if wrong:  # with the arm still, so the board is moving
                return "go"
            return "fail" if strange else "probe"
        if wrong and self._doubted:
            return "fail"
        self._pausing, self._doubted = wrong, False
        return "pause" if wrong else "go"

    def _is_wrong(self, anchor: Sample, sample: Sample, strict: bool) -> bool:
        rows = np.repeat(sample.mask & anchor.mask, 3)
        seen = (sample.field - anchor.field).ravel()
        both: Array = (np.column_stack([seen - self._expected, self._expected]) / self._noise)[rows]
        basis = np.linalg.qr((sample.slope @ self._model.directions / self._noise)[rows])[0]
        missed, expected = np.sum((basis.T @ both) ** 2, axis=0)
        if not strict:
            return bool(missed > RARE_NOISE + LENIENT**2 * expected)
        # If the model misses even the taught field, as with an extra magnet, so will its slope.
        allowed = max(STRICT, 4 * self._model.thresholds.motion_error) + 2 * self._taught_misfit
        return bool(missed > max(RARE_NOISE, MEAN_NOISE + min(allowed, LENIENT) ** 2 * expected))

    def _misfit(self, field: Array, mask: Mask, latent: Array) -> float:
        """The decoder's error, as a share of the field's strength.

        A uniform field, and as many chips as may be masked, count for nothing.
        """
        missed = (field - self._model.decode(latent))[mask]
        sizes = np.sort(np.linalg.norm(missed - middle(missed.T), axis=1))
        return float(sizes[-1 - int(BAD_SHARE * len(sizes))] / field_strength(field[mask]))

    def _restart(self, sample: Sample) -> None:
        self._anchor, self._slope = sample, sample.slope
        self._expected, self._travel = np.zeros(len(sample.slope)), 0.0


def as_probe(increment: Array) -> Array:
    """An increment, cut to a little more than one test's travel."""
    return increment / max(1.0, float(np.linalg.norm(to_action(increment))) / (1.1 * WINDOW))
