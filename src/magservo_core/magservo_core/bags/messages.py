"""The messages of a training bag.

Their layouts come from the `.msg` files beside this module, which are links to those of
magservo_msgs. So a bag need not hold definitions, and Humble's do not.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from magservo_core.arrays import Array, finite_chips

FIELD = "magservo_msgs/msg/Field"
ARM_STATE = "magservo_msgs/msg/ArmState"
POSE = "geometry_msgs/msg/Pose"
POSE_STAMPED = "geometry_msgs/msg/PoseStamped"
EPISODE = "std_msgs/msg/UInt32"

TOPICS = {
    "field": FIELD,
    "arm/pose": POSE_STAMPED,
    "arm/state": ARM_STATE,
    "background": FIELD,
    "episode": EPISODE,
}
"""Within the rig's namespace. Only the first two are needed."""


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in Path(__file__).parent.glob("*.msg"):
        text = path.read_text(encoding="utf-8")
        store.register(get_types_from_msg(text, f"magservo_msgs/msg/{path.stem}"))
    return store


def make(kind: str, *values: Any, **named: Any) -> Any:
    return typestore().types[kind](*values, **named)


def header(nanoseconds: int, frame: str) -> Any:
    stamp = make("builtin_interfaces/msg/Time", *divmod(nanoseconds, 10**9))
    return make("std_msgs/msg/Header", stamp, frame)


def pose_message(pose: Array) -> Any:
    position = make("geometry_msgs/msg/Point", *pose[:3])
    return make(POSE, position, make("geometry_msgs/msg/Quaternion", *pose[3:]))


def pose_values(message: Any) -> tuple[float, ...]:
    """The seven numbers of a Pose or a PoseStamped."""
    pose = getattr(message, "pose", message)
    p, q = pose.position, pose.orientation
    return p.x, p.y, p.z, q.x, q.y, q.z, q.w


def field_message(stamped: Any, sequence: int, frame: Array) -> Any:
    return make(FIELD, stamped, sequence, frame.ravel(), finite_chips(frame))


def field_values(messages: list[Any]) -> Array:
    """Frames, (n, sensors, 3), with NaN for an invalid chip."""
    frames = np.array([message.field for message in messages]).reshape(len(messages), -1, 3)
    valid = np.array([message.valid for message in messages]) & finite_chips(frames)
    frames[~valid] = np.nan
    return frames
