"""The Cramér–Rao bound: how well any unbiased method could return to a taught pose."""

import numpy as np

from magservo_core import poses
from magservo_core.arrays import Array
from magservo_core.rig import Twin
from magservo_physics.scene import Scene

_PROBE = 1e-5


def field_slope(scene: Scene, pose: Array) -> Array:
    """(3 × sensors, 6) Tesla per metre and per radian of an increment at `pose`."""
    probes = _PROBE * np.vstack([np.eye(6), -np.eye(6)])
    readings = scene.reading(poses.compose(pose, probes)).reshape(2, 6, -1)
    return ((readings[0] - readings[1]) / (2 * _PROBE)).T


def reach_bound(
    scene: Scene, twin: Twin, pose: Array, taught: int, averaged: int, rejected: Array | None = None
) -> Array:
    """RMS metres and radians, from `taught` frames at the target and `averaged` ones on return.

    `rejected` holds, as columns, shapes of field that the method ignores. The arm's last move adds
    its scatter and its rounding.
    """
    noise = np.tile(np.hypot(twin.noise, twin.resolution / np.sqrt(12)), len(scene.positions))
    design = field_slope(scene, pose)
    if rejected is not None:
        design = np.hstack([design, rejected])
    sensing = np.sum(np.linalg.pinv(design / noise[:, None])[:6] ** 2, axis=1)
    arm = poses.per_axis(*twin.scatter) ** 2 + poses.per_axis(*twin.grid) ** 2 / 12
    return poses.magnitude(np.sqrt(sensing * (1 / taught + 1 / averaged) + arm))
