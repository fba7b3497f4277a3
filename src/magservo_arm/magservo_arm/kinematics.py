"""The RealMan RM75's seven joints: forward and inverse kinematics, and the elbow's swing.

Transforms here are 4×4 matrices in the arm's base frame, and joint angles are in radians.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array

# Modified Denavit–Hartenberg parameters; every link length `a` and every offset is zero.
TWISTS = np.array([0, -90, 90, -90, 90, -90, 90]) * DEG
LIMITS = np.array([178, 130, 178, 135, 178, 128, 360]) * DEG
SPEEDS = np.array([180, 180, 225, 225, 225, 225, 225]) * DEG
JOINT_NAMES = tuple(f"joint{number}" for number in range(1, 8))
_DEPTHS = (240.5, 0, 256, 0, 210, 0)
# The last link differs with the wrist's force sensor and camera. Longer names come first.
_FLANGES = {"6FB-V": 184.5, "B-V": 167.5, "6FB": 161.2, "6F": 172.5, "B": 144.0}
_SHOULDER, _ELBOW, _WRIST = 1, 3, 5
_DAMPING = 1e-6 * np.eye(6)


@dataclass(frozen=True)
class Chain:
    """One variant of the arm."""

    flange: float = _FLANGES["B"] * MM
    """From the wrist's centre to the flange, in metres."""

    @classmethod
    def of(cls, product: str) -> "Chain":
        """The variant that calls itself `product`, such as "RM75-6FI"."""
        variant = product.removeprefix("RM75-").replace("I", "")
        lengths = (length for name, length in _FLANGES.items() if variant.startswith(name))
        return cls(next(lengths, _FLANGES["B"]) * MM)

    @property
    def depths(self) -> Array:
        """The parameter `d` of each joint, in metres."""
        return np.append(np.array(_DEPTHS) * MM, self.flange)

    @cached_property
    def _links(self) -> Array:
        """Each joint's frame in the one before it, with the joint at zero."""
        twists = Rotation.from_euler("x", TWISTS[:, None]).as_matrix()
        return _transform(twists, twists[..., 2] * self.depths[:, None])

    def frames(self, joints: Array) -> Array:
        """The frame of each joint, (7, 4, 4); the last is the flange."""
        cos, sin = np.cos(joints)[:, None], np.sin(joints)[:, None]
        frames, x, y = self._links.copy(), self._links[..., 0], self._links[..., 1]
        frames[..., 0], frames[..., 1] = cos * x + sin * y, cos * y - sin * x
        for joint in range(1, 7):
            frames[joint] = frames[joint - 1].dot(frames[joint])
        return frames

    def forward(self, joints: Array) -> Array:
        """The flange's pose."""
        flange = self.frames(joints)[-1]
        return poses.make_pose(flange[:3, 3], Rotation.from_matrix(flange[:3, :3]))

    def solve(self, joints: Array, flange: Array) -> Array | None:
        """The joints nearest to `joints` that give the pose `flange`; None if out of reach."""
        return self._solve(joints, _transform(poses.orientation(flange).as_matrix(), flange[:3]))

    def after(self, joints: Array, tool_frame: Array, increment: Array) -> Array | None:
        """The same for a step of the tool. It needs no work frame, as it starts from the flange."""
        tool = _transform(poses.orientation(tool_frame).as_matrix(), tool_frame[:3])
        step = _transform(Rotation.from_rotvec(np.array(increment[3:])).as_matrix(), increment[:3])
        return self._solve(joints, self.frames(joints)[-1] @ tool @ step @ np.linalg.inv(tool))

    def _solve(self, joints: Array, flange: Array) -> Array | None:
        """Newton's method with least-norm steps, for a flange that is a few steps away at most."""
        for _ in range(20):
            frames = self.frames(joints)
            if np.abs(flange - frames[-1]).max() < 1e-6:
                return joints
            axes, origins = frames[:, :3, 2], frames[:, :3, 3]
            # For a small turn, this is its rotation vector.
            turn = poses.cross(frames[-1, :3, :3].T, flange[:3, :3].T).sum(axis=0) / 2
            error = np.concatenate([flange[:3, 3] - origins[-1], turn])
            slopes = np.concatenate([poses.cross(axes, origins[-1] - origins), axes], axis=1)
            joints = joints + slopes @ np.linalg.solve(slopes.T @ slopes + _DAMPING, error)
        return None

    def posture(self, joints: Array) -> tuple[float, float]:
        """The wrist centre's distance from the first axis, and the elbow's swing.

        The swing is the elbow's angle about the line from shoulder to wrist, from straight up.
        """
        shoulder, elbow, wrist = self.frames(joints)[[_SHOULDER, _ELBOW, _WRIST], :3, 3]
        line = (wrist - shoulder) / np.linalg.norm(wrist - shoulder)
        sideways = np.array([-line[1], line[0], 0.0])
        upward = poses.cross(line, sideways)
        swing = math.atan2((elbow - shoulder) @ sideways, (elbow - shoulder) @ upward)
        return math.hypot(wrist[0], wrist[1]), swing


def _transform(rotation: Array, origin: Array) -> Array:
    transform = np.zeros((*origin.shape[:-1], 4, 4))
    transform[..., :3, :3], transform[..., :3, 3], transform[..., 3, 3] = rotation, origin, 1
    return transform
