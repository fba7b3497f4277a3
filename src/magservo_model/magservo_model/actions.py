"""Eq. 1: increments and the normalised actions that the networks take.

Holding an action constant in Eq. 8 moves the tool along a screw, so an action is the twist whose
screw ends at the increment. The two agree to first order; on a 30 mm, 30° move they are 8 mm apart.
"""

import numpy as np

from magservo_core.arrays import DEG, MM, Array
from magservo_core.poses import AXES, cross, per_axis

ACTION_SCALE = per_axis(10 * MM, 10 * DEG)
"""s_p and s_φ."""


def to_action(increment: Array) -> Array:
    """The logarithm of SE(3), by its series; good to 1 part in 10⁴ up to 60°."""
    if not increment.any():  # as on most frames
        return np.zeros(increment.shape)
    angle2 = (increment[..., 3:] ** 2).sum(axis=-1, keepdims=True)
    return _bend(increment, -1 / 2, 1 / 12 + angle2 / 720) / ACTION_SCALE


def to_increment(action: Array) -> Array:
    """The inverse of `to_action`."""
    twist = action * ACTION_SCALE
    angle2 = (twist[..., 3:] ** 2).sum(axis=-1, keepdims=True)
    return _bend(twist, 1 / 2 - angle2 / 24 + angle2**2 / 720, 1 / 6 - angle2 / 120)


def name_directions(directions: Array) -> tuple[str, ...]:
    """Name the span of orthonormal columns by tool axes, or by mixtures where it is oblique."""
    projector, names = directions @ directions.T, []
    for _ in range(directions.shape[1]):
        nearest = projector[:, np.argmax(np.diag(projector))]
        unit = nearest / np.linalg.norm(nearest)
        projector = projector - np.outer(unit, unit)
        terms = [(w, axis) for w, axis in zip(unit, AXES, strict=True) if abs(w) > 0.2]
        mixture = " ".join(f"{weight:+.2f} {axis}" for weight, axis in terms)
        names.append(terms[0][1] if len(terms) == 1 else f"({mixture})")
    return tuple(names)


def _bend(motion: Array, first: Array | float, second: Array) -> Array:
    """Replace the translation p by p + first·φ×p + second·φ×(φ×p)."""
    shift, turn = motion[..., :3], motion[..., 3:]
    once = cross(turn, shift)
    bent = shift + first * once + second * cross(turn, once)
    return np.concatenate([bent, turn], axis=-1)
