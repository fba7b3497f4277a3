"""The driver node: the only way from the graph to the arm."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from geometry_msgs.msg import PoseStamped
from magservo_msgs.msg import ArmCommand, ArmResult, ArmState
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from magservo_arm.backend import Backend, Reading, identity
from magservo_arm.commands import Result, State
from magservo_arm.driver import Driver
from magservo_arm.kinematics import JOINT_NAMES
from magservo_arm.realman.dial import check_address, dial
from magservo_arm.ros.convert import command_from_msg, result_to_msg
from magservo_arm.ros.topic_link import TopicLink
from magservo_arm.thread import DriverThread
from magservo_arm.urdf import urdf
from magservo_core.errors import DeviceError, RefusedError
from magservo_core.graph import ARM_FRAME
from magservo_core.ros import qos
from magservo_core.ros.convert import floats, pose_to_msg, seconds, stamped_pose_to_msg
from magservo_core.ros.node import RigNode, run_node

MAX_COMMAND_AGE = 1.0
_HEARTBEAT = 0.5
_Response = TypeVar("_Response", SetBool.Response, Trigger.Response)


class DriverNode(RigNode):
    """Callbacks run on the executor, and the `Listener` methods under the driver's lock."""

    def __init__(self) -> None:
        super().__init__("driver")
        logging.basicConfig(level=logging.INFO, format="[%(levelname)s] [driver]: %(message)s")
        self._tool_frame = identity()
        self._described: Reading | None = None
        self._results = self.create_publisher(ArmResult, "arm/result", qos.COMMAND)
        self._states = self.create_publisher(ArmState, "arm/state", qos.LATCHED)
        self._poses = self.create_publisher(PoseStamped, "arm/pose", qos.SENSOR)
        self._joints = self.create_publisher(JointState, "joint_states", qos.SENSOR)
        self._description = self.create_publisher(String, "robot_description", qos.LATCHED)
        self.create_subscription(ArmCommand, "arm/command", self._on_command, qos.COMMAND)
        self.create_service(SetBool, "arm/enable", self._on_enable)
        self.create_service(Trigger, "arm/stop", self._on_stop)
        self.create_service(Trigger, "arm/reset", self._on_reset)
        self.create_timer(_HEARTBEAT, self._on_heartbeat)
        self._thread = DriverThread(Driver(self.rig, self), self._dialler())

    def close(self) -> None:
        self._thread.close()

    def on_result(self, result: Result) -> None:
        self._results.publish(result_to_msg(result))

    def on_reading(self, reading: Reading) -> None:
        header = self.header(ARM_FRAME)
        self._tool_frame = reading.tool_frame
        self._poses.publish(stamped_pose_to_msg(reading.pose, header))
        if reading.joints is None:
            return
        self._joints.publish(
            JointState(header=header, name=list(JOINT_NAMES), position=floats(reading.joints))
        )
        if self._described is None or any(self._described.work_frame != reading.work_frame):
            self._described = reading
            self._description.publish(String(data=urdf(reading.chain, reading.work_frame)))

    def on_state(self, state: State) -> None:
        self._states.publish(
            ArmState(
                header=self.header(ARM_FRAME),
                simulated=self.rig.simulated,
                tool_frame=pose_to_msg(self._tool_frame),
                **vars(state),
            )
        )

    def _dialler(self) -> Callable[[], Backend]:
        # A twin's targets must not go out on topics, where a real arm might be listening.
        if self.rig.arm.driver == "topics" and not self.rig.simulated:
            return TopicLink(self, lambda: self._thread.locked()).dial
        check_address(self.rig)
        return partial(dial, self.rig)

    def _on_command(self, msg: ArmCommand) -> None:
        try:
            command = command_from_msg(msg)
        except ValueError:
            return self._refuse(msg, f"There is no kind of command numbered {msg.kind}.")
        age = seconds(self.get_clock().now().to_msg()) - seconds(msg.stamp)
        if msg.kind != ArmCommand.HALT and abs(age) > MAX_COMMAND_AGE:
            return self._refuse(
                msg,
                f"The command's stamp is {age:.3g} s old, so it may be a replay. Stamp it with the "
                "present time, on a clock that agrees with the driver's.",
            )
        with self._thread.locked() as driver:
            self._check_alone(driver)
            driver.submit(command, time.monotonic())
        return None

    def _refuse(self, msg: ArmCommand, reason: str) -> None:
        refusal = ArmResult(outcome=ArmResult.REFUSED, owner=msg.owner, id=msg.id, reason=reason)
        self._results.publish(refusal)

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        return self._serve(response, lambda driver, now: driver.enable(request.data, now))

    def _on_stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        return self._serve(response, Driver.stop)

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        def reset(driver: Driver, now: float) -> None:
            if intruder := self._intruder():
                raise RefusedError(intruder)
            driver.reset(now)

        return self._serve(response, reset)

    def _serve(self, response: _Response, act: Callable[[Driver, float], None]) -> _Response:
        with self._thread.locked() as driver:
            try:
                act(driver, time.monotonic())
                response.success = True
            except RefusedError as refusal:
                response.message = str(refusal)
            self._check_alone(driver)
            self.on_state(driver.state)
        return response

    def _on_heartbeat(self) -> None:
        if not self._thread.alive:
            raise DeviceError("The driver has failed, and has stopped the arm.")
        with self._thread.locked() as driver:
            self._check_alone(driver)
            self.on_state(driver.state)

    def _check_alone(self, driver: Driver) -> None:
        if not driver.state.fault and (intruder := self._intruder()):
            driver.trip(intruder, time.monotonic())

    def _intruder(self) -> str | None:
        """Frames from a bag or from another rig would steer this arm by the wrong field."""
        for topic in ("field", "arm/state"):
            if self.count_publishers(topic) > 1:
                return (
                    f"A second publisher is on {self.get_namespace()}/{topic}. End the replay or "
                    "the other launch, or give this rig a name of its own."
                )
        return None


def main() -> int:
    return run_node(DriverNode)


if __name__ == "__main__":
    raise SystemExit(main())
