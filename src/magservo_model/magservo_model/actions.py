"""Eq. 1: increments and the normalised actions that the networks take.

Holding an action constant in Eq. 8 moves the tool along a screw, so an action is the twist whose
screw ends at the increment. The two agree to first order; on a 30 mm, 30° move they are 8 mm apart.
"""

import numpy as np

from magservo_core.arrays import DEG, MM, Array
from magservo_core.poses import per_axis

ACTION_SCALE = per_axis(10 * MM, 10 * DEG)
"""s_p and s_φ."""


def to_action(increment: Array) -> Array:
    """The logarithm of SE(3), by its series; good to 1 part in 10⁴ up to 60°."""
    angle2 = np.sum(increment[..., 3:] ** 2, axis=-1, keepdims=True)
    return _bend(increment, -1 / 2, 1 / 12 + angle2 / 720) / ACTION_SCALE


def to_increment(action: Array) -> Array:
    """The inverse of `to_action`."""
    twist = action * ACTION_SCALE
    angle2 = np.sum(twist[..., 3:] ** 2, axis=-1, keepdims=True)
    return _bend(twist, 1 / 2 - angle2 / 24 + angle2**2 / 720, 1 / 6 - angle2 / 120)


def _bend(motion: Array, first: Array | float, second: Array) -> Array:
    """Replace the translation p by p + first·φ×p + second·φ×(φ×p)."""
    shift, turn = motion[..., :3], motion[..., 3:]
    once = _cross(turn, shift)
    return np.concatenate([shift + first * once + second * _cross(turn, once), turn], axis=-1)


_LEVI_CIVITA = np.cross(np.eye(3)[:, None], np.eye(3))


def _cross(left: Array, right: Array) -> Array:
    """A tenth of the time that `np.cross` takes on one vector."""
    return np.einsum("...i,...j,ijk->...k", left, right, _LEVI_CIVITA)
