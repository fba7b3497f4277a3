"""How far a run was from its reference.

An error is six numbers, metres and radians, along and about the arm's axes, as in the paper's
Table I. `magservo_core.poses.magnitude` gives its length and angle.
"""

import numpy as np

from magservo_core import poses
from magservo_core.arrays import Array, Indices

_NEAR = 15
"""Segments on either side of the active waypoint, so that a path may cross itself."""


def pose_error(reference: Array, pose: Array) -> Array:
    turn = poses.orientation(pose) * poses.orientation(reference).inv()
    return np.concatenate([pose[..., :3] - reference[..., :3], turn.as_rotvec()], axis=-1)


def waypoint_errors(reference: Array, executed: Array, waypoints: Indices) -> Array:
    """The error at the frame on which each waypoint was passed.

    `executed` and `waypoints` hold the pose and the active waypoint of every frame. The last
    active waypoint is scored where the run ended, and those beyond it not at all.
    """
    scored = np.arange(waypoints[-1] + 1)
    passed = np.searchsorted(waypoints, scored, side="right").clip(max=len(executed) - 1)
    return pose_error(reference[scored], executed[passed])


def path_errors(reference: Array, executed: Array, waypoints: Indices) -> Array:
    """Each frame's error from the nearest point of the path, for runs that never stop on it."""
    if len(reference) == 1:
        return pose_error(reference[0], executed)
    near = (waypoints[:, None] + np.arange(-_NEAR, _NEAR)).clip(0, len(reference) - 2)
    along = np.diff(reference[:, :3], axis=0)[near]
    apart = executed[:, None, :3] - reference[near, :3]
    share = (np.sum(apart * along, axis=-1) / np.sum(along**2, axis=-1).clip(1e-18)).clip(0, 1)
    best = np.linalg.norm(apart - share[..., None] * along, axis=-1).argmin(axis=1)
    frame = np.arange(len(executed))
    start, end = reference[near[frame, best]], reference[near[frame, best] + 1]
    nearest = poses.compose(start, share[frame, best, None] * poses.between(start, end))
    return pose_error(nearest, executed)
