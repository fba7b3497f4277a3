"""Checks that numbers from outside are in SI units."""

import numpy as np

from magservo_core.arrays import Array, Mask
from magservo_core.errors import InputError

MAX_POSITION = 5.0
"""Metres: no arm reaches farther."""
MAX_TYPICAL_FIELD = 0.01
"""Tesla: below Earth's field written in mT, and above what a whole array reads."""

RECORDED_SLACK = 0.02
"""Recorded quaternions may have the few digits that people type. The guard asks for more."""


def is_pose(values: Array, slack: float = 0.01) -> Mask:
    """Which rows are finite and end in a quaternion whose length is within `slack` of one."""
    length = np.linalg.norm(np.clip(values[..., 3:], -2, 2), axis=-1)
    return np.isfinite(values).all(axis=-1) & (np.abs(length - 1) < slack)


def check_metres(positions: Array, source: str) -> None:
    farthest = np.abs(positions).max()
    if farthest > MAX_POSITION:
        raise InputError(
            f"{source}: positions reach {farthest:.4g}, which looks like mm. "
            "Give x, y and z in metres (divide mm by 1000)."
        )


def check_tesla(fields: Array, source: str) -> None:
    """`fields` is (…, 3), with NaN for an invalid chip, and at least one valid one."""
    typical = np.nanmedian(np.abs(fields).max(axis=-1))
    if typical > MAX_TYPICAL_FIELD:
        unit = "µT, nT or raw counts" if typical > 10 else "gauss, mT or µT"
        raise InputError(
            f"{source}: a typical reading is {typical:.4g}, which looks like {unit}. "
            "Give fields in tesla (1 µT = 1e-6, 1 gauss = 1e-4, 1 mT = 1e-3)."
        )
