"""The wire format: one JSON object a line, in whole micrometres, milliradians and millidegrees."""

import json
import math
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from magservo_core import poses
from magservo_core.arrays import DEG, Array, as_array

Message = dict[str, Any]

MAX_LINE = 65536
POSE_UNITS = poses.per_axis(1e-6, 1e-3)
JOINT_UNIT = 1e-3 * DEG
_END = b"\r\n"
_FINE_UNIT = 1e-6  # of a streamed pose's position and quaternion alike


def encode(message: Message) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + _END


class Decoder:
    """Turns bytes into messages, however TCP has split or merged them."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[Message]:
        """The messages that `data` completes. Raises `ValueError` for anything else."""
        *lines, self._rest = (self._rest + data).split(_END)
        if len(self._rest) > MAX_LINE:
            raise ValueError(f"a line of over {MAX_LINE} bytes")
        messages = [json.loads(line) for line in lines if line.strip()]
        if not all(isinstance(message, dict) for message in messages):
            raise ValueError("a line that is no JSON object")
        return messages


def pose_to_wire(pose: Array) -> list[int]:
    """Position and Euler angles, R = Rz Ry Rx, each rounded to the nearest unit."""
    return _whole(np.concatenate([pose[:3], euler_angles(pose)]) / POSE_UNITS)


def pose_from_wire(values: list[int]) -> Array:
    scaled = _finite(values, 6, "A pose") * POSE_UNITS
    return poses.make_pose(scaled[:3], Rotation.from_euler("xyz", scaled[3:]))


def fine_pose_to_wire(pose: Array) -> list[int]:
    """Position and quaternion, w first, as the streaming commands take them."""
    return _whole(pose[[0, 1, 2, 6, 3, 4, 5]] / _FINE_UNIT)


def fine_pose_from_wire(values: list[int]) -> Array:
    return _finite(values, 7, "A pose")[[0, 1, 2, 4, 5, 6, 3]] * _FINE_UNIT


def joints_to_wire(joints: Array) -> list[int]:
    return _whole(joints / JOINT_UNIT)


def joints_from_wire(values: list[int]) -> Array:
    return _finite(values, 7, "The joints of an RM75") * JOINT_UNIT


def euler_angles(pose: Array) -> list[float]:
    """SciPy's "xyz" angles, without its warning when the tool's x axis is vertical."""
    matrix = poses.orientation(pose).as_matrix()
    yaw = math.atan2(matrix[1, 0], matrix[0, 0])
    cos, sin = math.cos(yaw), math.sin(yaw)
    pitch = math.atan2(-matrix[2, 0], cos * matrix[0, 0] + sin * matrix[1, 0])
    roll = math.atan2(
        sin * matrix[0, 2] - cos * matrix[1, 2], cos * matrix[1, 1] - sin * matrix[0, 1]
    )
    return [roll, pitch, yaw]


def _whole(values: Array) -> list[int]:
    return [round(value) for value in values.tolist()]  # raises on NaN, where NumPy would not


def _finite(values: list[int], count: int, name: str) -> Array:
    numbers = as_array(values, (count,), name)
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} must be finite")
    return numbers
