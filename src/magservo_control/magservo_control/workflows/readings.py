"""Taking frames that are fit to keep."""

import numpy as np

from magservo_core.arrays import MICROTESLA, Array
from magservo_core.errors import DeviceError, RefusedError
from magservo_core.robot import Robot

MIN_SIGNAL = 5 * MICROTESLA
"""What the magnets must add to the background at the nearest chip."""
_MAX_WANDER = 0.5 * MICROTESLA


def sound_frames(robot: Robot, count: int, background: Array | None = None) -> Array:
    """Frames from a working board. Given the `background`, they must show the magnets too."""
    frames = robot.frames(count)
    field = average(frames)
    invalid = np.flatnonzero(np.isnan(field).any(axis=1))
    if len(invalid) >= len(field) / 2:
        raise DeviceError(
            f"Chips {', '.join(map(str, invalid))} give no valid readings. Run `magservo doctor`."
        )
    if background is not None and not np.any(np.abs(field - background) > MIN_SIGNAL):
        raise DeviceError(
            "The board sees no magnet. Fit the tool and bring it over the board, or take the "
            "background again with the tool away."
        )
    return frames


def steady_frames(robot: Robot, count: int, background: Array | None = None) -> Array:
    """Sound frames, during which nothing moved.

    Noise shows from one frame to the next, and motion over the whole series.
    """
    frames = sound_frames(robot, count, background)
    if count < 10:  # too few to tell one from the other
        return frames
    spread = average((frames - average(frames)) ** 2)
    noise = average(np.diff(frames, axis=0) ** 2) / 2
    wandering = (spread > 3 * noise) & (spread - noise > _MAX_WANDER**2)
    if wandering.mean() > 0.2:  # more than a faulty chip or two
        wander = np.sqrt(spread[wandering].mean()) / MICROTESLA
        raise RefusedError(
            f"Something moved: the field wandered by {wander:.1f} µT. Keep the arm, the board and "
            "any steel nearby still, and try again."
        )
    return frames


def check_ready(robot: Robot, background: Array | None) -> None:
    """Before a tour of the workspace: the board sees the magnets, and the arm will really move."""
    if robot.rig.arm.dry_run:
        raise RefusedError("arm.dry_run is set, so every pose would read alike. Switch it off.")
    sound_frames(robot, 4, background)


def average(frames: Array) -> Array:
    """The mean over the first axis; NaN for a channel that is invalid more often than not."""
    valid = np.isfinite(frames).sum(axis=0)
    return np.nansum(frames, axis=0) / np.where(2 * valid >= len(frames), valid, np.nan)
