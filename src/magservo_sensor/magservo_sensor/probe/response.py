"""How the board answers small moves of the arm: its delay, the settling time and the accuracy.

Fields are divided by each channel's noise, so that every length here counts standard deviations.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from magservo_core.arrays import DEG, MM, Array
from magservo_core.errors import DeviceError
from magservo_core.poses import magnitude, per_axis
from magservo_core.rig import Rig
from magservo_sensor.faults import describe
from magservo_sensor.stream import Reading

_UNIT = per_axis(MM, DEG)
_AT_REST = 0.35  # the last share of each pause, which shows the field at rest
_BIN = 0.05  # seconds
_LEAST_SETTLE = 0.05
_HEADROOM = 0.4  # of full scale: 25 mm lower, from 100 mm, the field is 2.4 times as strong
_GOOD_FRAME = np.array([0.35 * MM, 0.6 * DEG])
_AVERAGING = np.sqrt(1 / 40 + 1 / 60)  # 40 frames teach a target, and 60 refine a reach


class Move(Protocol):
    """One move of the arm, timed on the clock of the readings."""

    @property
    def measured(self) -> Array: ...
    @property
    def started(self) -> float: ...
    @property
    def ended(self) -> float: ...


@dataclass(frozen=True)
class Response:
    delay: float  # seconds from the tool's motion to the frame that shows it
    settle: float  # seconds from the end of a move until the tool is still
    saturation: float  # the strongest reading, as a share of full scale
    unseen: int  # directions of motion that the board hardly sees
    frame_error: Array  # RMS metres and radians from one frame, over the other directions
    reach_error: Array  # the same after averaging
    advice: Literal["go higher", "go lower", "stay"]


def measure(rig: Rig, readings: Sequence[Reading], moves: Sequence[Move], pause: float) -> Response:
    """Analyse moves about all six axes, given frames from `pause` seconds before and after each.

    Raises `DeviceError` if the frames cannot be trusted to give the timing.
    """
    if faults := {chip: fault for reading in readings for chip, fault in reading.faults.items()}:
        remedy = "Go higher." if "saturated" in faults.values() else "Check the board."
        raise DeviceError(f"During the moves: {describe(faults)}. {remedy}")
    times = np.array([reading.time for reading in readings])
    ends = [moves[0].started - pause, *(move.ended for move in moves)]
    at_rest = [(times >= end + (1 - _AT_REST) * pause) & (times < end + pause) for end in ends]
    counts = np.sum(at_rest, axis=1)
    if counts.min() < 3:
        raise DeviceError("Too few frames came between moves. Check the board, or raise --pause.")

    fields = np.array([reading.raw.ravel() for reading in readings])
    noise = fields[times < moves[0].started].std(axis=0, ddof=1)
    signal = fields / np.maximum(noise, noise.mean() / 2)
    levels = np.array([signal[rest].mean(axis=0) for rest in at_rest])
    jacobian, information, floor = _sensitivity(levels, moves, np.mean(1 / counts))

    # Only the six directions in which motion changes the field say anything about motion.
    basis = np.linalg.qr(jacobian)[0]
    signal, levels = signal @ basis, levels @ basis
    delay = _delay(times, signal, levels, moves, pause)
    moving = _still_after(times, signal, levels, moves, pause)
    if max(moving, delay) > (1 - _AT_REST) * pause - _BIN:
        raise DeviceError(_unsettled(pause))

    strengths, directions = np.linalg.eigh(information)
    seen = strengths > floor
    frame_error = magnitude(_UNIT * np.sqrt(directions[:, seen] ** 2 @ (1 / strengths[seen])))
    saturation = float(np.abs(fields).max() / rig.board.full_scale)
    unseen = int(np.count_nonzero(~seen))
    return Response(
        delay=round(delay, 3),
        # Ringing fades into the noise well before it ends, so wait as long again.
        settle=round(max(_LEAST_SETTLE, 2 * (moving - delay)), 2),
        saturation=saturation,
        unseen=unseen,
        frame_error=frame_error,
        reach_error=_AVERAGING * frame_error,
        advice=_advice(saturation, frame_error, unseen > (rig.tool.magnets == 1)),
    )


def _sensitivity(
    levels: Array, moves: Sequence[Move], variance: float
) -> tuple[Array, Array, float]:
    """Regress the field at rest on the pose, in mm and degrees.

    Returns the Jacobian, one frame's Fisher information, and the information that the levels'
    own `variance` could feign.
    """
    offsets = np.cumsum([np.zeros(6), *(move.measured / _UNIT for move in moves)], axis=0)
    offsets, levels = offsets - offsets.mean(axis=0), levels - levels.mean(axis=0)
    solver = np.linalg.pinv(offsets)
    jacobian = (solver @ levels).T
    channels = levels.shape[1]
    covariance = variance * solver @ solver.T
    information = jacobian.T @ jacobian - channels * covariance
    floor = 6 * np.sqrt(channels) * np.linalg.norm(covariance, 2)

    explained = offsets @ jacobian.T
    if np.sum(levels**2) < 2 * variance * levels.size:
        raise DeviceError("The board does not see the moves. Mount the magnets, or go lower.")
    if np.sum((levels - explained) ** 2) - variance * levels.size > 0.15 * np.sum(explained**2):
        raise DeviceError(
            "The field does not follow the moves. Tighten the fixture and keep other magnets "
            "still; if the board is more than a second late, raise --pause."
        )
    return jacobian, information, float(floor)


def _delay(
    times: Array, signal: Array, levels: Array, moves: Sequence[Move], pause: float
) -> float:
    """The shift in time at which a steady ramp through each move fits the frames best."""
    shifts = np.arange(0, pause, 0.002)
    misfit = np.zeros(len(shifts))
    for move, before, after in zip(moves, levels[:-1], levels[1:], strict=True):
        during = (times >= move.started) & (times < move.ended + pause)
        change = after - before
        progress = (signal[during] - before) @ change / (change @ change)
        ramps = np.interp(times[during] - shifts[:, None], [move.started, move.ended], [0, 1])
        misfit += change @ change * np.sum((progress - ramps) ** 2, axis=1)
    return float(shifts[misfit.argmin()])


def _still_after(
    times: Array, signal: Array, levels: Array, moves: Sequence[Move], pause: float
) -> float:
    """For how long after a move's end the frames stand out from the noise, pooling all moves."""
    ages, energies = [], []
    for move, level in zip(moves, levels[1:], strict=True):
        after = (times >= move.ended) & (times < move.ended + pause)
        ages.append(times[after] - move.ended)
        energies.append(np.mean((signal[after] - level) ** 2, axis=1))
    bins = (np.concatenate(ages) / _BIN).astype(int)
    counts, totals = np.bincount(bins), np.bincount(bins, np.concatenate(energies))
    # At rest each energy is χ²/6, of mean 1 and variance 1/3. The margin of a quarter covers the
    # errors of the levels and of the noise estimate.
    loud = np.flatnonzero(totals > 1.25 * counts + 5 * np.sqrt(counts / 3))
    return float(_BIN * (loud[-1] + 1)) if len(loud) else 0.0


def _unsettled(pause: float) -> str:
    return (
        f"The field is still changing {(1 - _AT_REST) * pause:.1f} s after a move. "
        "Stiffen the fixture, or raise --pause."
    )


def _advice(
    saturation: float, frame_error: Array, blind: bool
) -> Literal["go higher", "go lower", "stay"]:
    if saturation > _HEADROOM:
        return "go higher"
    if saturation < _HEADROOM / 2 and (blind or (frame_error > _GOOD_FRAME).any()):
        return "go lower"
    return "stay"
