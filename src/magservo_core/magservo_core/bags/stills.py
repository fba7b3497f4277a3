"""Finding the still moments in a stream of frames and a stream of poses.

The arm says when it stood still. The board lags behind it by an unknown delay, and the fixture
may ring, so of each stop only the last run of frames that agree within their noise is kept.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from magservo_core import poses
from magservo_core.arrays import MM, Array, Indices, Mask

STILL = np.array([0.05 * MM, 2e-3])
"""Metres and radians. Poses in whole milliradians flicker by up to √3 of them."""
MAX_POSE_WAIT = 1.0
"""Seconds. Between two poses farther apart in time, the arm could have left and come back."""


@dataclass(frozen=True, eq=False)
class Stills:
    times: Array
    poses: Array
    fields: Array
    """(n, sensors, 3) Means, with NaN for a chip that was invalid in any of the frames."""
    noise: Array | None
    """(sensors, 3) Of one frame."""
    rejects: dict[str, int]


def find_stills(times: Array, frames: Array, pose_times: Array, tool: Array) -> Stills:
    """One row for each stop of the arm. Both streams are in time order, on one clock."""
    before = np.searchsorted(pose_times, times, side="right") - 1
    after = np.searchsorted(pose_times, times, side="left")
    covered = (before >= 0) & (after < len(tool))
    before, after = before.clip(0), after.clip(max=len(tool) - 1)
    covered &= pose_times[after] - pose_times[before] <= MAX_POSE_WAIT
    held = covered[:-1] & covered[1:] & (np.diff(times) <= MAX_POSE_WAIT)
    for first, second in (
        (after[:-1], before[1:]),
        (before[:-1], after[:-1]),
        (before[1:], after[1:]),
    ):
        held &= _same(tool[first], tool[second], STILL)
    stop_starts, _ = _runs(held)

    power = _mean_square(np.diff(frames, axis=0))
    limit = _noise_limit(power[held], frames[0].size)
    live = (power > 0) | (limit == 0)  # a noisy board that repeats itself exactly has frozen
    starts, ends = _runs(held & live & (power <= limit))
    stop = np.searchsorted(stop_starts, starts, side="right")
    last = np.diff(stop, append=-1) != 0
    starts, ends = starts[last], ends[last]
    firm = _same(tool[before[starts]], tool[after[ends]], 2 * STILL)
    rejects = {
        "frames without a pose": int(np.sum(~covered)),
        "stops at which the field was frozen or had not settled": len(stop_starts) - len(starts),
        "stops at which the arm crept": int(np.sum(~firm)),
    }
    starts, ends = starts[firm], ends[firm]
    groups = [
        _trim(frames[start : end + 1], limit) for start, end in zip(starts, ends, strict=True)
    ]
    means = np.array([group.mean(axis=0) for group in groups]).reshape(-1, *frames.shape[1:])
    middle = (starts + ends) // 2
    return Stills(times[middle], tool[before[middle]], means, _noise(groups, means), rejects)


def _same(first: Array, second: Array, tolerance: Array) -> Mask:
    if len(first) == 0:
        return np.zeros(0, dtype=bool)
    return np.all(poses.magnitude(poses.between(first, second)) <= tolerance, axis=-1)


def _runs(linked: Mask) -> tuple[Indices, Indices]:
    """The first and last frame of each run, where `linked[i]` joins frame i to frame i + 1."""
    edges = np.diff(linked.astype(int), prepend=0, append=0)
    return np.flatnonzero(edges == 1), np.flatnonzero(edges == -1)


def _mean_square(changes: Array) -> Array:
    """Over the valid channels of each frame; NaN if it has none."""
    channels = np.isfinite(changes).sum(axis=(1, 2))
    return np.nansum(changes**2, axis=(1, 2)) / np.where(channels, channels, np.nan)


def _noise_limit(power: Array, channels: int) -> float:
    """The most that noise alone makes two frames differ by, judged from the quietest pairs."""
    noisy = power[power > 0]
    if len(noisy) <= 0.1 * len(power):
        return 0.0
    freedom = channels / 2  # halved, since channels are not equally noisy
    return float(np.quantile(noisy, 0.2) * chdtri(freedom, 1e-5) / chdtri(freedom, 0.8))


def _trim(run: Array, limit: float) -> Array:
    """Drop frames that drift from the run's later half, too slowly to show from one to the next."""
    distance = _mean_square(run - run[len(run) // 2 :].mean(axis=0))
    return run[~(distance > max(limit / 2, float(distance.min())))]


def _noise(groups: list[Array], means: Array) -> Array | None:
    """The pooled standard deviation of frames about their means, if there are enough repeats."""
    repeats = np.array([len(group) - 1 for group in groups], dtype=float)
    freedom = np.tensordot(repeats, np.isfinite(means), axes=1)
    squares = [
        np.sum((group - mean) ** 2, axis=0) for group, mean in zip(groups, means, strict=True)
    ]
    variance = np.nansum(squares, axis=0) / freedom.clip(1)
    known = (freedom >= 10) & (variance > 1e-30)
    if not known.any():
        return None
    return np.sqrt(np.where(known, variance, np.median(variance[known])))
