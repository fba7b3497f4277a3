"""Sending a goal to the controller node, and following it to its end."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from magservo_msgs.action import FollowPath
from magservo_msgs.msg import ArmState, Status
from rcl_interfaces.srv import ListParameters
from rclpy.action import ActionClient
from rclpy.task import Future
from std_msgs.msg import Empty

from magservo_control.goal import Goal, OnStep, Outcome, StepRecord
from magservo_control.ros import convert
from magservo_control.ros.client import ClientNode
from magservo_control.session import ARM_PATIENCE
from magservo_core.errors import DeviceError, RefusedError
from magservo_core.ros import qos

_KEEP_ALIVE = 0.25
_START_PATIENCE = 20.0
"""Seconds for the controller to take the arm. It may wait 10 s for another node."""
_SILENCE = ARM_PATIENCE + 1.0
"""Seconds after it has lost the arm within which a living controller sends its result."""


class GoalClient:
    """Steps come from the `status` topic, since feedback holds only some of them."""

    def __init__(self, node: ClientNode, timeout: float, halt: Callable[[], object]) -> None:
        self._node, self._timeout, self._halt = node, timeout, halt
        self._holds_arm = self._cancelled = False
        self._news: deque[Status] = deque()
        self._sent: Future | None = None
        self._owner, self._deadline = "", 0.0
        node.listen(Status, "status", self._keep_status, qos.LOG)
        node.listen(ArmState, "arm/state", self._note_life, qos.LATCHED)
        keep_alive = node.create_publisher(Empty, "keep_alive", qos.NEWEST)
        self._pulse = node.create_timer(_KEEP_ALIVE, lambda: keep_alive.publish(Empty()))
        self._pulse.cancel()
        self._action = ActionClient(node, FollowPath, "follow_path")
        self._ping = node.create_client(ListParameters, "controller/list_parameters")

    def run(self, goal: Goal, on_step: OnStep | None) -> Outcome:
        request = convert.goal_to_msg(goal)
        request.options.supervised = True
        self._await_controller()
        self._news.clear()
        self._cancelled = False
        self._pulse.reset()
        try:
            self._sent = self._node.ask(lambda: self._action.send_goal_async(request))
            if (handle := self._handle(_START_PATIENCE)) is None:
                raise DeviceError("The controller node does not answer. See its log.")
            if not handle.accepted:
                raise RefusedError("Another goal is running. Wait for it, or run `magservo stop`.")
            return self._follow(handle, on_step)
        except BaseException:
            self.cancel()
            raise
        finally:
            self._sent = None
            self._pulse.cancel()

    def cancel(self) -> None:
        """Cancel this client's goal, if it has one, and wait until the controller has heard."""
        if (handle := self._handle(1.0)) is not None and handle.accepted:
            self._cancelled, call = True, self._node.ask(handle.cancel_goal_async)
            if self._holds_arm:  # the controller may be busy, or hung
                self._halt()
            self._node.wait_for(call, 1.0)

    def _await_controller(self) -> None:
        """A server drops its answers to a client that it has yet to discover.

        A goal cannot safely be sent twice, so something harmless is asked until it is answered.
        """
        deadline = time.monotonic() + self._timeout
        while self._node.wait(self._action.server_is_ready, deadline - time.monotonic()):
            call = self._ping.call_async(ListParameters.Request())
            if self._node.wait_for(call, 0.5):
                return
            self._ping.remove_pending_request(call)
            if time.monotonic() > deadline:
                break
        raise DeviceError("The controller node is not running. See the nodes' log.")

    def _handle(self, timeout: float) -> Any:
        sent = self._sent
        return sent.result() if sent is not None and self._node.wait_for(sent, timeout) else None

    def _follow(self, handle: Any, on_step: OnStep | None) -> Outcome:
        goal_id, result = bytes(handle.goal_id.uuid).hex(), self._node.ask(handle.get_result_async)
        steps: list[StepRecord] = []
        self._owner, self._deadline = convert.owner_of(goal_id), time.monotonic() + _START_PATIENCE

        def complete() -> bool:
            return bool(result.done() and len(steps) >= result.result().result.outcome.steps)

        while not complete():
            if self._news:
                if (msg := self._news.popleft()).goal == goal_id:
                    steps.append(convert.record_from_msg(msg))
                    if on_step:
                        on_step(steps[-1])
            elif time.monotonic() > self._deadline or not self._action.server_is_ready():
                break
            else:
                self._node.wait(lambda: self._news or complete(), 0.5)
        if not result.done():
            return Outcome("failed", "the controller node has stopped. See its log.", tuple(steps))
        outcome = result.result().result.outcome
        if outcome.ending == "refused":
            raise RefusedError(outcome.status)
        if self._cancelled and outcome.ending == "failed":  # the halt overtook the cancel
            return Outcome("cancelled", "cancelled", tuple(steps))
        return Outcome(outcome.ending or "failed", outcome.status, tuple(steps))

    def _keep_status(self, msg: Status) -> None:
        if self._sent is not None:
            self._news.append(msg)

    def _note_life(self, msg: ArmState) -> None:
        self._holds_arm = bool(msg.owner) and msg.owner == self._owner
        if self._holds_arm:
            self._deadline = time.monotonic() + _SILENCE
