"""Poses and increments.

A pose is `[x, y, z, qx, qy, qz, qw]` in metres. An increment is `[Δp, rotation vector]` in metres
and radians, in the frame of the pose that it starts from (the paper's Eq. 1). Every function takes
one of each, or stacks of them along a first axis.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from magservo_core.arrays import Array

AXES = ("x", "y", "z", "rx", "ry", "rz")
_SKEW = np.cross(np.eye(3)[:, None], np.eye(3)).swapaxes(1, 2).reshape(3, 9)


def make_pose(position: ArrayLike, orientation: Rotation) -> Array:
    """Join a position and an orientation; a single one of either is repeated to fit the other."""
    place, quaternion = np.asarray(position, dtype=float), orientation.as_quat()
    pose = np.empty((*np.broadcast_shapes(place.shape[:-1], quaternion.shape[:-1]), 7))
    pose[..., :3], pose[..., 3:] = place, quaternion
    return pose


def orientation(pose: Array) -> Rotation:
    """The rotation that takes vectors from the pose's frame to its parent's."""
    return Rotation.from_quat(np.array(pose[..., 3:]))


def compose(pose: Array, increment: Array) -> Array:
    """The pose reached by an increment: p' = p + R Δp, R' = R Exp(Δφ)."""
    rotation = orientation(pose)
    return make_pose(
        pose[..., :3] + rotation.apply(np.array(increment[..., :3])),
        rotation * Rotation.from_rotvec(np.array(increment[..., 3:])),
    )


def between(start: Array, end: Array) -> Array:
    """The increment that takes `start` to `end`; the inverse of `compose`."""
    undo = orientation(start).inv()
    return np.concatenate(
        [undo.apply(end[..., :3] - start[..., :3]), (undo * orientation(end)).as_rotvec()], axis=-1
    )


def multiply(parent: Array, child: Array) -> Array:
    """Express `child`, given in the frame of `parent`, in the frame that `parent` is given in."""
    rotation = orientation(parent)
    return make_pose(
        parent[..., :3] + rotation.apply(np.array(child[..., :3])), rotation * orientation(child)
    )


def inverse(pose: Array) -> Array:
    """The pose of the parent frame, seen from `pose`."""
    undo = orientation(pose).inv()
    return make_pose(undo.apply(-pose[..., :3]), undo)


def mean(stack: Array) -> Array:
    """The mean position and orientation of a stack of poses."""
    return make_pose(stack[:, :3].mean(axis=0), orientation(stack).mean())


def magnitude(increment: Array) -> Array:
    """The length (metres) and angle (radians) of an increment, along a last axis of two."""
    return np.linalg.norm(increment.reshape(*increment.shape[:-1], 2, 3), axis=-1)


def cross(first: Array, second: Array) -> Array:
    """As `np.cross`, without its overhead: the guard and the planner call it on every step."""
    return ((first @ _SKEW).reshape(*first.shape, 3) @ second[..., None])[..., 0]


def per_axis(translation: float, rotation: float) -> Array:
    """Six values, one for each axis of an increment."""
    return np.array([translation] * 3 + [rotation] * 3)


def shorten(increment: Array, limit: Array) -> Array:
    """Scale an increment down, keeping its direction, until no axis exceeds its `limit`."""
    return increment / np.maximum(1.0, (np.abs(increment) / limit).max(axis=-1, keepdims=True))
