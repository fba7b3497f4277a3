"""Carries the `topics` back end on a pair of PoseStamped topics."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from geometry_msgs.msg import PoseStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy

from magservo_arm.driver import Driver
from magservo_arm.topics import Topics
from magservo_core.arrays import Array
from magservo_core.errors import InputError
from magservo_core.ros import qos
from magservo_core.ros.convert import pose_from_msg, stamped_pose_to_msg
from magservo_core.ros.node import RigNode

_FEEDBACK = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # suits any publisher
_SHORTEST_PERIOD = 0.008  # some arms publish at 1 kHz


class TopicLink:
    """Targets go out in the frame that the arm's own poses come in."""

    def __init__(self, node: RigNode, locked: Callable[[], AbstractContextManager[Driver]]) -> None:
        arm = node.rig.arm
        if arm.command_topic is None or arm.feedback_topic is None:
            raise InputError("`arm.driver: topics` needs arm.command_topic and arm.feedback_topic.")
        self._node = node
        self._locked = locked
        self._frame: str | None = None
        self._received = -math.inf
        self._targets = node.create_publisher(PoseStamped, arm.command_topic, qos.COMMAND)
        node.create_subscription(PoseStamped, arm.feedback_topic, self._on_feedback, _FEEDBACK)

    def dial(self) -> Topics:
        return Topics(self._node.rig.arm, self._send, time.monotonic())

    def _send(self, pose: Array) -> None:
        self._targets.publish(stamped_pose_to_msg(pose, self._node.header(self._frame or "")))

    def _on_feedback(self, msg: PoseStamped) -> None:
        now, frame = time.monotonic(), msg.header.frame_id
        if now - self._received < _SHORTEST_PERIOD:
            return
        self._received = now
        self._frame = frame if self._frame is None else self._frame
        with self._locked() as driver:
            if frame != self._frame:
                driver.trip(
                    f"The arm's poses changed frame, from '{self._frame}' to '{frame}'.", now
                )
            elif isinstance(driver.backend, Topics):
                driver.backend.receive(pose_from_msg(msg.pose), now)
