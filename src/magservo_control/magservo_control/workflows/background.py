"""The magnet-free field.

Without magnets a board reads Earth's field, which is uniform, plus its chips' offsets, which are
independent of one another. A magnet nearby makes neighbouring chips deviate alike.
"""

import math

import numpy as np

from magservo_control.workflows.readings import average, steady_frames
from magservo_core.arrays import MICROTESLA, Array
from magservo_core.errors import RefusedError
from magservo_core.rig import Board
from magservo_core.robot import Robot
from magservo_core.walks import BACKGROUND_FRAMES

MAX_SMOOTH = 1.5 * MICROTESLA
"""Unevenness that is allowed if neighbours share it."""
MAX_ROUGH = 25 * MICROTESLA
"""Unevenness of any kind. A magnet that is closer than the pitch looks as rough as offsets do."""


def take_background(
    robot: Robot,
    previous: Array | None = None,
    frames: int = BACKGROUND_FRAMES,
    accept: bool = False,
) -> Array:
    """Average the field, (sensors, 3), with NaN for a chip that does not work. Nothing moves.

    The `previous` background cancels the chips' offsets, so that a fainter magnet shows.
    `accept` leaves out the test for one.
    """
    field = average(steady_frames(robot, frames))
    # A previous one that is clearly less even had a magnet in it, and is no standard.
    if previous is not None and _unevenness(field) > 0.8 * _unevenness(previous):
        excess, what = np.subtract(field, previous), "change since the last background"
    else:
        excess, what = field, "field"
    size = _unevenness(excess)
    smooth = size > MAX_SMOOTH and _neighbours_agree(excess, robot.rig.board)
    if (smooth or size > MAX_ROUGH) and not accept:
        raise RefusedError(
            f"A magnet seems to be near: the {what} varies by {size / MICROTESLA:.1f} µT across "
            "the board. Take the tool away (`magservo park`) and try again. If all is as it will "
            "stay, pass --accept."
        )
    return field


def _unevenness(field: Array) -> float:
    """How far a typical chip is from the board's median, on each axis."""
    deviations = np.linalg.norm(field - np.nanmedian(field, axis=0), axis=1)
    return float(np.nanmedian(deviations)) / math.sqrt(3)


def _neighbours_agree(field: Array, board: Board) -> bool:
    """Whether their correlation (Moran's I) is three standard errors above none."""
    grid = (field - np.nanmean(field, axis=0)).reshape(board.rows, board.cols, 3)
    products = np.append(grid[1:] * grid[:-1], grid[:, 1:] * grid[:, :-1])
    pairs = np.isfinite(products).sum()
    return bool(np.nansum(products) > 3 * math.sqrt(pairs) * np.nanmean(grid**2))
