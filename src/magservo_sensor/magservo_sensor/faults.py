"""Faults that show on the wire, with no model of the field. Subtler ones are the Observer's."""

from collections.abc import Mapping

import numpy as np

from magservo_core.arrays import Array
from magservo_core.rig import Board

# Chips clip a little under or over their nominal range, so equality would miss them.
SATURATION = 0.99
_STUCK_FRAMES = 15
_FROZEN_SECONDS = 2.0
_FROZEN_FRAMES = 40


class WireFaults:
    """Names the chips of each frame that are not finite, zero, saturated or stuck."""

    def __init__(self, board: Board) -> None:
        self._limit = SATURATION * board.full_scale
        self._frozen_after = max(_FROZEN_FRAMES, _FROZEN_SECONDS * board.rate)
        self._previous: Array = np.full((board.sensors, 3), np.nan)
        self._axis_repeats = np.zeros((board.sensors, 3), dtype=int)
        self._chip_repeats = np.zeros(board.sensors, dtype=int)

    def check(self, frame: Array) -> dict[int, str]:
        """The faulty chips of the next frame, (sensors, 3) in tesla, with the fault of each."""
        same = frame == self._previous
        self._previous = frame
        # One axis repeating means something only while the others change. A coarse resolution,
        # or firmware that sends each sample twice, makes healthy ones repeat too.
        lively = 3 * np.count_nonzero(same) <= same.size
        self._axis_repeats = (self._axis_repeats + lively) * same
        self._chip_repeats = (self._chip_repeats + 1) * same.all(axis=1)

        peak = np.abs(frame).max(axis=1)
        faults = {  # a later one takes precedence
            "stuck": (self._axis_repeats.max(axis=1) >= _STUCK_FRAMES)
            | (self._chip_repeats >= self._frozen_after),
            "zero": peak == 0,
            "saturated": peak >= self._limit,
            "not finite": ~np.isfinite(peak),
        }
        return {int(chip): name for name, chips in faults.items() for chip in chips.nonzero()[0]}


def describe(faults: Mapping[int, str]) -> str:
    """Faults in words, as in "chips 3, 7 zero; chip 9 stuck"."""
    parts = []
    for name in sorted(set(faults.values())):
        chips = [str(chip) for chip in sorted(faults) if faults[chip] == name]
        parts.append(f"chip{'s' if len(chips) > 1 else ''} {', '.join(chips)} {name}")
    return "; ".join(parts)
