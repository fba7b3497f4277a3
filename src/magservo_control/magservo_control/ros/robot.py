"""The live graph as a `ServoRobot`."""

import itertools
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from magservo_msgs.msg import ArmCommand, ArmResult, ArmState, Field
from rclpy.duration import Duration

from magservo_control.goal import Goal, OnStep, Outcome
from magservo_control.pairing import Arrivals, frame_patience, frame_wait
from magservo_control.ros.client import ClientNode, client_node
from magservo_control.ros.goal_client import GoalClient
from magservo_control.session import ARM_PATIENCE, MOVE_PATIENCE
from magservo_core.arrays import Array, as_array
from magservo_core.errors import DeviceError, RefusedError
from magservo_core.rig import TWIN_RIG
from magservo_core.ros import qos
from magservo_core.ros.convert import field_from_msg, fixed, pose_from_msg, pose_to_msg, seconds


@contextmanager
def connect(rig_path: str | Path = TWIN_RIG, timeout: float = 10.0) -> Iterator["RosRobot"]:
    """Join a rig's running nodes, waiting up to `timeout` seconds for each one that is needed.

    Leaving, for whatever reason, stops any motion that this client began.
    """
    with client_node(rig_path) as node:
        robot = RosRobot(node, timeout)
        try:
            yield robot
        finally:
            robot.release()


class RosRobot:
    """Every call blocks. Only `stop` may come from a second thread."""

    def __init__(self, node: ClientNode, timeout: float) -> None:
        self.rig, self._node, self._timeout = node.rig, node, timeout
        self._ids = itertools.count(1)
        self._results: deque[ArmResult] = deque(maxlen=10)
        self._frames: deque[tuple[float, Field]] = deque(maxlen=1000)
        self._frames_heard = False
        self._arrivals = Arrivals()
        self._state = ArmState()
        self._pose: Array = np.full(7, np.nan)
        self._pose_heard = self._moved_by_others = -np.inf
        self._settled = self.now() + self.rig.arm.settle

        self._commands = node.create_publisher(ArmCommand, "arm/command", qos.COMMAND)
        # Discovery keeps this order, so a pose shows that the driver can send us results.
        node.listen(ArmResult, "arm/result", self._keep_result, qos.COMMAND)
        node.listen(ArmState, "arm/state", self._keep_state, qos.LATCHED)
        node.listen(PoseStamped, "arm/pose", self._keep_pose, qos.NEWEST)
        node.listen(Field, "field", self._keep_frame, qos.SENSOR)
        self._goals = GoalClient(node, timeout, halt=lambda: self._send(ArmCommand.HALT))
        if not node.wait(self._driver_is_ready, timeout):
            raise DeviceError(
                self._state.fault
                or f"No driver of the rig '{self.rig.name}' reports a connected arm. Start the "
                f"nodes with `magservo up --rig {node.rig_path}`, and check their log."
            )

    def now(self) -> float:
        return time.monotonic()

    def pose(self) -> Array:
        if self._arm_is_silent():
            raise self._silence()
        return self._pose.copy()

    def tool_frame(self) -> Array:
        return pose_from_msg(self._state.tool_frame)

    def frames(self, count: int) -> Array:
        board = self.rig.board
        if not self._node.wait(lambda: self._frames_heard, self._timeout):
            raise DeviceError("No frames arrive on `field`. Run `magservo doctor`.")
        began = self.now()
        fresh = max(began, self._settled + frame_wait(board))
        frames: list[Array] = []
        while len(frames) < count:
            patience = max(fresh - self.now(), 0.0) + frame_patience(board)
            if (msg := self._node.wait(lambda: self._next_frame(fresh), patience)) is None:
                raise DeviceError("The board has stopped sending frames. Run `magservo doctor`.")
            if self._moved_by_others > began:
                raise RefusedError("Something else is moving the arm. Stop it, and try again.")
            frames.append(field_from_msg(msg, board.sensors))
        return np.reshape(frames, (count, board.sensors, 3))

    def step(self, increment: Array) -> Array:
        increment = fixed(as_array(increment, (6,), "A step"))
        return np.array(self._ask(ArmCommand.STEP, increment=increment).moved)

    def go_to(self, pose: Array) -> None:
        self._travel(ArmCommand.GO_TO, pose=pose_to_msg(as_array(pose, (7,), "A pose")))

    def home(self, from_outside: bool = False) -> None:
        self._travel(ArmCommand.HOME, from_outside=from_outside)

    def park(self) -> None:
        self._travel(ArmCommand.PARK)

    def servo(self, goal: Goal, on_step: OnStep | None = None) -> Outcome:
        self.release()
        try:
            return self._goals.run(goal, on_step)
        finally:
            self._settled = self.now() + self.rig.arm.settle

    def stop(self) -> None:
        self._goals.cancel()
        self._send(ArmCommand.HALT)
        self._commands.wait_for_all_acked(Duration(seconds=0.5))
        self._settled = self.now() + self.rig.arm.settle

    def release(self) -> None:
        """Give the arm up, if this client holds it. Anyone else's motion goes on."""
        name = self._node.get_name()
        if self._state.owner == name:
            self._send(ArmCommand.HALT)
            self._node.wait(lambda: self._state.owner != name, ARM_PATIENCE)

    def _travel(self, kind: int, **fields: Any) -> None:
        while self._ask(kind, **fields).outcome == ArmResult.PARTWAY:
            pass

    def _ask(self, kind: int, **fields: Any) -> ArmResult:
        def answer() -> ArmResult | None:
            return next((result for result in self._results if result.id == number), None)

        try:
            number = self._send(kind, **fields)
            patience = MOVE_PATIENCE + self.rig.arm.settle
            self._node.wait(lambda: answer() or self._arm_is_silent(), patience)
            if (result := self._node.wait(answer, 0.0)) is None:
                raise self._silence()
        except BaseException:
            self.stop()
            raise
        if result.outcome == ArmResult.REFUSED:
            raise RefusedError(result.reason)
        if result.outcome not in (ArmResult.DONE, ArmResult.PARTWAY):
            raise DeviceError(result.reason)
        self._settled = self.now()
        return result

    def _send(self, kind: int, **fields: Any) -> int:
        number, stamp = next(self._ids), self._node.get_clock().now().to_msg()
        owner = self._node.get_name()
        self._commands.publish(ArmCommand(kind=kind, owner=owner, id=number, stamp=stamp, **fields))
        return number

    def _driver_is_ready(self) -> bool:
        heard = self._state.connected and not self._arm_is_silent()
        return bool(heard and self._commands.get_subscription_count())

    def _arm_is_silent(self) -> bool:
        return bool(self.now() > self._pose_heard + ARM_PATIENCE)

    def _silence(self) -> DeviceError:
        return DeviceError(
            self._state.fault or "The arm's driver is silent. Check that it runs, and its log."
        )

    def _next_frame(self, fresh: float) -> Field | None:
        while self._frames:
            arrived, msg = self._frames.popleft()
            if arrived >= fresh:
                return msg
        return None

    def _keep_result(self, msg: ArmResult) -> None:
        if msg.owner == self._node.get_name():
            self._results.append(msg)
            if msg.outcome in (ArmResult.DONE, ArmResult.PARTWAY):
                self._pose = pose_from_msg(msg.pose)

    def _keep_state(self, msg: ArmState) -> None:
        self._state = msg
        if msg.moving and msg.owner != self._node.get_name():
            self._moved_by_others = self.now()

    def _keep_pose(self, msg: PoseStamped) -> None:
        self._pose, self._pose_heard = pose_from_msg(msg.pose), self.now()

    def _keep_frame(self, msg: Field) -> None:
        self._frames_heard = True
        self._frames.append((self._arrivals.arrival(seconds(msg.header.stamp), self.now()), msg))
