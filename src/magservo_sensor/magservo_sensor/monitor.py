"""The state of a stream of frames, summed up once a period: rate, losses and chip health."""

from dataclasses import dataclass
from typing import Literal

from magservo_core.rig import Board
from magservo_sensor.faults import describe

_SLOW = 0.7  # share of the rig's rate under which the board counts as slow


@dataclass(frozen=True)
class Summary:
    level: Literal["ok", "warning", "error"]
    message: str
    values: dict[str, str]


class Monitor:
    """Counts frames until asked for a summary. It is not thread-safe."""

    def __init__(self, board: Board, now: float) -> None:
        self._board = board
        self._since = now
        self._sequence: int | None = None
        self._frames = self._lost = 0  # in this period
        self._all_frames = self._all_lost = 0
        self._faults: dict[int, str] = {}

    def add(self, sequence: int, faults: dict[int, str]) -> None:
        # A sequence that steps back belongs to a publisher that has restarted.
        if self._sequence is not None:
            self._lost += max(0, sequence - self._sequence - 1)
        self._sequence = sequence
        self._frames += 1
        self._faults |= faults

    def summarise(self, now: float, silence: str) -> Summary:
        """Sum up the time since the last call. `silence` is the reason to give for no frames."""
        rate = self._frames / max(now - self._since, 1e-3)
        self._all_frames += self._frames
        self._all_lost += self._lost
        values = {
            "Rate (Hz)": f"{rate:.1f}",
            "Frames": str(self._all_frames),
            "Lost frames": str(self._all_lost),
        }
        for chip in range(self._board.sensors):
            values[f"Chip {chip}"] = self._faults.get(chip, "ok" if self._frames else "unknown")

        if not self._frames:
            summary = Summary("error", silence, values)
        elif 2 * len(self._faults) > self._board.sensors:
            advice = "Most chips are invalid; `magservo doctor` checks board.unit and the wiring"
            summary = Summary("error", f"{advice}: {describe(self._faults)}", values)
        elif warnings := self._warnings(rate):
            summary = Summary("warning", "; ".join(warnings), values)
        else:
            summary = Summary("ok", "Frames are arriving", values)
        self._since, self._frames, self._lost, self._faults = now, 0, 0, {}
        return summary

    def _warnings(self, rate: float) -> list[str]:
        warnings = [describe(self._faults)] if self._faults else []
        if self._lost:
            warnings.append("frames are being lost")
        if rate < _SLOW * self._board.rate:
            warnings.append(f"the rate is below board.rate, {self._board.rate:g} Hz")
        return warnings
