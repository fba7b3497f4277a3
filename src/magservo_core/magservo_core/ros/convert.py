"""Arrays to messages and back.

Message setters check types on some distributions and abort on a wrong one on others, so every
number passes through here.
"""

import array

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from magservo_msgs.msg import Field
from numpy.typing import ArrayLike
from std_msgs.msg import Header

from magservo_core.arrays import Array, finite_chips
from magservo_core.errors import InputError


def floats(values: ArrayLike) -> "array.array[float]":
    """Any array, flattened for a `float64[]` field."""
    return array.array("d", np.asarray(values, dtype=np.float64).tobytes())


def fixed(values: ArrayLike) -> Array:
    """A vector for a `float64[n]` field."""
    return np.array(values, dtype=np.float64)


def seconds(stamp: Time) -> float:
    return float(stamp.sec + 1e-9 * stamp.nanosec)


def point_to_msg(position: Array) -> Point:
    x, y, z = map(float, position)
    return Point(x=x, y=y, z=z)


def pose_to_msg(pose: Array) -> Pose:
    x, y, z, w = map(float, pose[3:])
    return Pose(position=point_to_msg(pose[:3]), orientation=Quaternion(x=x, y=y, z=z, w=w))


def pose_from_msg(msg: Pose) -> Array:
    place, turn = msg.position, msg.orientation
    return np.array([place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w])


def stamped_pose_to_msg(pose: Array, header: Header) -> PoseStamped:
    return PoseStamped(header=header, pose=pose_to_msg(pose))


def field_to_msg(frame: Array, header: Header, sequence: int) -> Field:
    """One frame, (sensors, 3) in tesla, in which a chip that is not finite is invalid."""
    valid = finite_chips(frame)
    return Field(
        header=header, sequence=sequence % 2**32, field=floats(frame), valid=valid.tolist()
    )


def field_from_msg(msg: Field, sensors: int) -> Array:
    """The frame, (sensors, 3), with NaN for each invalid chip. An empty `valid` trusts them all."""
    if len(msg.field) != 3 * sensors or len(msg.valid) not in (0, sensors):
        raise InputError(
            f"A frame holds {len(msg.field)} numbers and {len(msg.valid)} validity flags, but "
            f"{sensors} sensors need {3 * sensors} and {sensors}. Check board.rows and board.cols."
        )
    frame = np.array(msg.field).reshape(sensors, 3)
    if len(msg.valid):
        frame[~np.array(msg.valid)] = np.nan
    return frame
