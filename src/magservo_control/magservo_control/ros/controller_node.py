"""The controller node: a `Session` for each goal, with messages for its events and commands.

It runs on one thread, and no callback blocks.
"""

import math
import time
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, cast

from geometry_msgs.msg import PoseStamped
from magservo_msgs.action import Reach
from magservo_msgs.msg import ArmCommand, ArmResult, ArmState, Latent, Outcome, Status
from magservo_msgs.srv import LoadModel
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.executors import Executor
from rclpy.task import Future
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from magservo_control.admission import Admission
from magservo_control.commands import ArmRequest, Command, End, Halt
from magservo_control.goal import Ending, StepRecord
from magservo_control.pairing import Arrivals
from magservo_control.ros import convert
from magservo_control.session import Session
from magservo_core.errors import MagServoError, RefusedError
from magservo_core.graph import ARM_FRAME
from magservo_core.rig import Rig, load_rig
from magservo_core.ros import qos
from magservo_core.ros.convert import floats, pose_from_msg, seconds
from magservo_core.ros.node import RigNode, run_node
from magservo_core.store import Store
from magservo_model import TWIN_MODEL, Model
from magservo_model.ros.convert import observation_from_msg

PREPARE_PATIENCE = 10.0
"""Seconds that a goal waits for the model node and the driver, which may still be starting."""
CLIENT_PATIENCE = 2.0
"""Seconds without a `keep_alive` that cancel a supervised goal."""
_FEEDBACK_PERIOD = 0.1  # `status` has every step
_POLL, _RETRY = 0.005, 1.0


@dataclass
class _Run:
    """The goal in progress. It has a session once it is prepared."""

    handle: ServerGoalHandle
    action: Any
    id: str
    began: float
    client_heard: float
    preparation: Generator[str, None, Session] | None = None
    session: Session | None = None
    owned_arm: bool = False
    steps: int = 0
    feedback_due: float = 0.0
    end: Future = field(default_factory=Future)

    @property
    def owner(self) -> str:
        return convert.owner_of(self.id)


class ControllerNode(RigNode):
    def __init__(self) -> None:
        super().__init__("controller")
        self._store = Store(self.rig_path)
        self._admission = Admission(self._store)
        self._arrivals = Arrivals()
        self._arm: ArmState | None = None
        self._run: _Run | None = None

        self._commands = self.create_publisher(ArmCommand, "arm/command", qos.COMMAND)
        self._status = self.create_publisher(Status, "status", qos.LOG)
        # Ready subscriptions run in this order, so a frame meets the newest pose.
        self.create_subscription(ArmResult, "arm/result", self._on_result, qos.COMMAND)
        self.create_subscription(ArmState, "arm/state", self._on_arm_state, qos.LATCHED)
        self.create_subscription(PoseStamped, "arm/pose", self._on_pose, qos.NEWEST)
        self.create_subscription(Latent, "latent", self._on_latent, qos.SENSOR)
        self.create_subscription(Empty, "keep_alive", self._on_keep_alive, qos.NEWEST)
        self.create_service(Trigger, "stop", self._on_stop)
        self._load_model = self.create_client(LoadModel, "model/load")
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = self.create_timer(_POLL, self._on_timer, clock=steady)
        self._timer.cancel()
        for name, action in convert.ACTIONS.items():
            self._serve(name, action)

    def close(self) -> None:
        if self._run:
            self._end("failed", "the controller was shut down")
            self._commands.wait_for_all_acked(Duration(seconds=0.5))

    def _serve(self, name: str, action: Any) -> None:
        ActionServer(
            self,
            action,
            name,
            self._conclude,
            goal_callback=self._on_goal,
            handle_accepted_callback=lambda handle: self._on_accepted(handle, action),
            cancel_callback=self._on_cancel,
            result_timeout=10,  # a finished goal keeps its frames in memory until then
        )

    def _on_goal(self, _: Any) -> GoalResponse:
        """A rejection carries no reason, so every other refusal is an accepted goal's result."""
        if self._run is None:
            return GoalResponse.ACCEPT
        self.get_logger().warning("Rejected a goal: another is running.")
        return GoalResponse.REJECT

    def _on_accepted(self, handle: ServerGoalHandle, action: Any) -> None:
        now = time.monotonic()
        heard = now if handle.request.options.supervised else math.inf
        run = self._run = _Run(handle, action, bytes(handle.goal_id.uuid).hex(), now, heard)
        run.preparation = self._prepare(run)
        handle.execute()
        self._wake_at(now)

    def _prepare(self, run: _Run) -> Generator[str, None, Session]:
        """Read the rig's files as they are now. It yields the name of whatever it must wait for."""
        goal = convert.goal_from_msg(run.handle.request)
        rig, background = self._current_rig(), self._store.background()
        model = Model.load(self._store.find_model(TWIN_MODEL))
        while not (self._arm and self._arm.connected and self._commands.get_subscription_count()):
            yield "The arm's driver"
        tool_frame = pose_from_msg(self._arm.tool_frame)
        session = self._admission.admit(goal, rig, model, background, tool_frame)
        if run.action is Reach and session.waypoints > 1:
            raise RefusedError(f"This is a path of {session.waypoints} targets. Use follow_path.")

        present, earlier = (floats([] if b is None else b) for b in session.backgrounds)
        yield from self._load(
            LoadModel.Request(model_id=model.id, background=present, earlier=earlier)
        )
        return session

    def _load(self, request: LoadModel.Request) -> Generator[str, None, None]:
        """Ask until answered, since a request to a node that is still starting is lost."""
        while True:
            call, asked = self._load_model.call_async(request), time.monotonic()
            try:
                while not call.done() and time.monotonic() < asked + _RETRY:
                    yield "The model node"
            finally:
                self._load_model.remove_pending_request(call)
            if call.done():
                break
        if not call.result().success:
            raise RefusedError(call.result().message)

    def _current_rig(self) -> Rig:
        """New controller settings apply at once. The other nodes would miss any other change."""
        rig = load_rig(self.rig_path)
        if changed := [
            key for key, value in rig if key != "servo" and value != vars(self.rig)[key]
        ]:
            raise RefusedError(
                f"{', '.join(changed)} changed in {self.rig_path} after the nodes started. "
                "Restart them."
            )
        return rig

    def _on_timer(self) -> None:
        run, now = self._run, time.monotonic()
        if run is None or run.end.done():
            self._timer.cancel()
        elif now >= run.client_heard + CLIENT_PATIENCE:
            self._end("cancelled", "the client that sent the goal has gone")
        elif run.session:
            self._carry_out(run.session.on_time(now))
        elif run.preparation:
            try:
                awaited = next(run.preparation)
            except StopIteration as prepared:
                run.session = session = prepared.value
                self.get_logger().info(session.summary)
                self._carry_out(session.start(time.monotonic()))
            except MagServoError as error:
                self._end("refused", str(error))
            else:
                if now > run.began + PREPARE_PATIENCE:
                    self._end("refused", f"{awaited} does not answer. See its log.")
                self._wake_at(now + _POLL)

    def _on_latent(self, msg: Latent) -> None:
        now = time.monotonic()
        arrived = self._arrivals.arrival(seconds(msg.header.stamp), now)
        if self._run and (session := self._run.session):
            self._carry_out(session.on_frame(observation_from_msg(msg), arrived, now))

    def _on_pose(self, msg: PoseStamped) -> None:
        if self._run and (session := self._run.session):
            session.on_pose(pose_from_msg(msg.pose), time.monotonic())

    def _on_result(self, msg: ArmResult) -> None:
        if self._run and (session := self._run.session) and msg.owner == self._run.owner:
            self._carry_out(session.on_reply(convert.reply_from_msg(msg), time.monotonic()))

    def _on_arm_state(self, msg: ArmState) -> None:
        self._arm, run = msg, self._run
        if run and run.owned_arm and (msg.fault or msg.owner != run.owner):
            self._end("failed", msg.fault or "the arm was stopped from elsewhere")
        elif run and msg.owner == run.owner:
            run.owned_arm = True

    def _on_keep_alive(self, _: Empty) -> None:
        if self._run and self._run.handle.request.options.supervised:
            self._run.client_heard = time.monotonic()

    def _on_cancel(self, _: ServerGoalHandle) -> CancelResponse:
        self._end("cancelled", "cancelled")
        return CancelResponse.ACCEPT

    def _on_stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._send(Halt(), self.get_name())  # whoever is moving the arm
        self._end("cancelled", "stopped on request")
        response.success = True
        return response

    def _end(self, ending: Ending, status: str) -> None:
        if (run := self._run) and not run.end.done():
            end = run.session.end(ending, status) if run.session else [End(ending, status)]
            self._carry_out(list(end))

    def _carry_out(self, commands: list[Command]) -> None:
        run = self._run
        assert run is not None  # commands come only from a goal
        for command in commands:
            if isinstance(command, StepRecord):
                self._report(run, command)
            elif isinstance(command, End):
                run.end.set_result(command)
                cast(Executor, self.executor).wake()  # so that `_conclude` resumes now
            else:
                self._send(command, run.owner)
        if run.session:
            self._wake_at(min(run.session.deadline, run.client_heard + CLIENT_PATIENCE))

    def _send(self, request: ArmRequest, owner: str) -> None:
        stamp = self.get_clock().now().to_msg()
        self._commands.publish(convert.request_to_msg(request, owner, stamp))

    def _report(self, run: _Run, record: StepRecord) -> None:
        name = run.handle.request.name
        status = convert.record_to_msg(record, self.header(ARM_FRAME), run.id, name, run.steps)
        run.steps += 1
        self._status.publish(status)
        if record.step.done or record.time >= run.feedback_due:
            run.feedback_due = record.time + _FEEDBACK_PERIOD
            run.handle.publish_feedback(run.action.Feedback(status=status))

    def _wake_at(self, deadline: float) -> None:
        delay = min(max(deadline - time.monotonic(), 1e-3), 1.0)
        self._timer.timer_period_ns = int(1e9 * delay)
        self._timer.reset()

    async def _conclude(self, handle: ServerGoalHandle) -> Any:
        run = self._run
        assert run is not None  # only this method clears it
        end: End = await run.end
        self._run = None
        self.get_logger().info(f"The goal has ended: {end.status}")
        if end.ending in ("reached", "stepped"):
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        reached = end.ending == "reached"
        outcome = Outcome(reached=reached, ending=end.ending, status=end.status, steps=run.steps)
        return run.action.Result(outcome=outcome)


def main() -> int:
    return run_node(ControllerNode)


if __name__ == "__main__":
    raise SystemExit(main())
