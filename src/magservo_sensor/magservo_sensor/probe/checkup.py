"""Judging a board from a few seconds of frames: rate, noise, chip health and unit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from magservo_core.arrays import MICROTESLA, Array
from magservo_core.rig import Board
from magservo_core.rig.board import TESLA_PER_UNIT
from magservo_sensor.faults import describe
from magservo_sensor.probe.sniff import sniff
from magservo_sensor.stream import Reading

_FEWEST_FRAMES = 10
_MOST_LOST = 0.05
_LONGEST_GAP = 1.0  # seconds
_NOISY_CHIP = 4.0  # times the board's median
_NOISY_BOARD = 5 * MICROTESLA
# Chips of this class, between the Earth's field and a tool's magnets, read about this. The
# bounds lie a factor of three or more away, since the units to tell apart lie ten apart.
_USUAL = np.array([100, 0.35]) * MICROTESLA  # strength, noise
_TOO_SMALL = np.array([35, 0.08]) * MICROTESLA
_TOO_LARGE = np.array([350, 2.0]) * MICROTESLA


@dataclass(frozen=True)
class ChipHealth:
    state: str  # "ok", or the fault
    strength: float  # of the mean field, in tesla
    noise: float  # RMS of one axis, in tesla


@dataclass(frozen=True)
class Checkup:
    """The board is healthy if there are no `problems`. Each names its remedy."""

    problems: list[str]
    notes: list[str] = field(default_factory=list)
    frames: int = 0
    lost: int = 0
    rate: float = 0.0
    chips: list[ChipHealth] = field(default_factory=list)
    raw: bytes = b""  # a sample of the stream, if none of it parsed


def examine(board: Board, readings: Sequence[Reading], now: float, unparsed: bytes) -> Checkup:
    """Judge the frames that arrived up to `now`, or failing those the `unparsed` bytes."""
    if len(readings) < _FEWEST_FRAMES:
        return _without_frames(len(readings), unparsed)
    times = np.array([reading.time for reading in readings])
    # Bytes read in the wrong format can spell numbers whose squares overflow.
    frames = np.array([reading.raw for reading in readings])
    frames = np.where(np.abs(frames) < 1e30, frames, np.nan)
    chips = _chip_health(frames, readings)
    lost = readings[-1].sequence - readings[0].sequence + 1 - len(readings)
    rate = float((len(readings) + lost - 1) / max(times[-1] - times[0], 1e-3))

    problems, notes = _signal_problems(board, frames, chips), []
    if lost > _MOST_LOST * len(readings):
        problems.append(f"{lost} frames arrived damaged. Check the cable and board.baud.")
    if (gap := np.diff(times, append=now).max()) > _LONGEST_GAP:
        problems.append(f"The board was silent for {gap:.1f} s. Check the cable and its power.")
    elif not 0.8 < rate / board.rate < 1.25:
        notes.append(f"Frames come at {rate:.0f} Hz, but board.rate is {board.rate:g}. Set it.")
    return Checkup(problems, notes, len(readings), lost, rate, chips)


def _without_frames(count: int, unparsed: bytes) -> Checkup:
    if count:
        problem = f"Only {count} frames arrived. Check the cable, or sample for more --seconds."
        return Checkup([problem], frames=count)
    if unparsed:
        problem = f"No frame parses. The bytes look like {sniff(unparsed)}"
        return Checkup([problem], raw=unparsed[-256:])
    return Checkup(["The board sends nothing. Check its power, its firmware and board.port."])


def _chip_health(frames: Array, readings: Sequence[Reading]) -> list[ChipHealth]:
    strength = np.linalg.norm(frames.mean(axis=0), axis=1)
    # Second differences leave out a magnet that someone moves slowly over the board.
    noise = np.sqrt(np.mean(np.diff(frames, n=2, axis=0) ** 2, axis=(0, 2)) / 6)
    usual = np.median(noise[noise > 0]) if (noise > 0).any() else np.inf
    seen = Counter(fault for reading in readings for fault in reading.faults.items())
    states = dict(fault for fault, _ in reversed(seen.most_common()))
    for chip, level in enumerate(noise):
        if level == 0:
            states.setdefault(chip, "stuck")
        elif not level < _NOISY_CHIP * usual:
            states.setdefault(chip, "noisy")
    return [
        ChipHealth(states.get(chip, "ok"), float(strength[chip]), float(noise[chip]))
        for chip in range(len(noise))
    ]


def _signal_problems(board: Board, frames: Array, chips: Sequence[ChipHealth]) -> list[str]:
    """A cause that explains the whole board is named in place of its symptoms."""
    live = np.array([(chip.strength, chip.noise) for chip in chips if chip.noise > 0])
    if len(live):
        levels = np.median(live, axis=0)
        strength, noise = levels / MICROTESLA
        found = f"A typical chip reads {strength:.3g} µT with {noise:.3g} µT of noise."
        if levels[1] > _NOISY_BOARD and noise > 0.04 * strength:
            return [f"The numbers look random. {found} Check board.format and board.binary."]
        if unit := _better_unit(board, frames, levels):
            return [f"The unit looks wrong. {found} board.unit is {board.unit}; {unit} would fit."]
        if levels[1] > _NOISY_BOARD:
            return [f"The board is too noisy. {found} Keep it still, away from motors and mains."]
    faults = {index: chip.state for index, chip in enumerate(chips) if chip.state != "ok"}
    if not faults:
        return []
    remedy = "Check the wiring, and power the board off and on."
    if "saturated" in faults.values():
        remedy = f"Go higher, if a magnet is near. {remedy}"
    return [f"Faulty: {describe(faults)}. {remedy}"]


def _better_unit(board: Board, frames: Array, levels: Array) -> str | None:
    """The unit in which strength and noise are closest to the usual, if this one is implausible."""
    numbers = frames[np.isfinite(frames)] / board.scale
    whole = np.allclose(numbers, numbers.round(), rtol=0, atol=1e-3) and np.abs(numbers).max() > 1
    if not (
        (levels < _TOO_SMALL).all()
        or (levels > _TOO_LARGE).all()
        or levels[0] > board.full_scale
        or (board.unit == "counts" and not whole)
    ):
        return None
    units = [*TESLA_PER_UNIT, "counts"] if whole else list(TESLA_PER_UNIT)

    def distance(unit: str) -> float:
        ratio = levels / _USUAL * board.replace(unit=unit).scale / board.scale
        return float(np.abs(np.log(ratio + 1e-30)).sum())

    best = min(units, key=distance)
    return None if best == board.unit else best
