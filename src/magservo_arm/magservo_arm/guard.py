"""The last word on every move. It knows the rig and the arm's joints, and nothing of the model."""

import math

import numpy as np

from magservo_arm import kinematics
from magservo_arm.backend import Reading, is_near
from magservo_core import envelope, poses
from magservo_core.arrays import DEG, MM, Array
from magservo_core.errors import RefusedError
from magservo_core.rig import Rig

JOINT_MARGIN = 5 * DEG
BEND_MARGIN = 10 * DEG  # the arm is singular with its elbow or its wrist straight
AXIS_MARGIN = 50 * MM  # and with the wrist's centre on the first axis
_ELBOW, _WRIST = 3, 5


class Guard:
    """Each check returns if the move may be made, and raises `RefusedError` if not."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._starting_swing: float | None = None

    def take_posture(self, reading: Reading) -> None:
        """Make this the posture that the elbow must stay near."""
        if reading.joints is not None:
            _, self._starting_swing = reading.chain.posture(reading.joints)

    def check_rig(self, reading: Reading) -> None:
        """The rig must describe this arm, since its workspace means nothing in other frames."""
        _refuse(envelope.rig_refusal(self._rig))
        if self._rig.simulated or self._rig.arm.driver != "realman":
            return
        for name in ("tool_frame", "work_frame"):
            present = getattr(reading, name)
            if not is_near(np.array(getattr(self._rig.arm, name)), present, 0.1 * MM):
                raise RefusedError(
                    f"The controller's {name.replace('_', ' ')} is {present.round(6).tolist()}, "
                    f"which is not the rig file's arm.{name}. Set the controller back, or measure "
                    "the workspace again with `magservo rig`."
                )

    def check_step(self, reading: Reading, increment: Array) -> None:
        """One bounded step within the workspace."""
        _refuse(envelope.refusal(self._rig, reading.pose, increment))
        self.check_joints(reading, increment)

    def check_line(self, reading: Reading, goal: Array) -> None:
        """A straight way of any length within the workspace; its legs need `check_joints`."""
        _refuse(envelope.start_refusal(self._rig, reading.pose))
        _refuse(envelope.end_refusal(self._rig, goal))

    def streamed(self, reading: Reading, pose: Array) -> Array:
        """Check `pose`, and return the pose on the way to it that may be streamed.

        An arm that follows with a lag moves at a speed set by how far the pose leads it, and
        travels no further than that if the stream stops. So the lead is limited.
        """
        arm = self._rig.arm
        if not (arm.streaming or self._rig.simulated):
            raise RefusedError(
                "Continuous mode has not run on a real arm, so it is off. To allow it, set "
                "arm.streaming in the rig file."
            )
        self.check_line(reading, pose)
        increment = poses.between(reading.pose, pose)
        # The arm has moved on since the sender saw it, by less than one step.
        if np.any(np.abs(increment) > 2 * arm.step_limit):
            raise RefusedError("The streamed pose is too far from the tool: it moves too fast.")
        lead = arm.stream_lead * np.array([1.0, arm.max_turn / arm.max_step])
        increment /= max(1.0, *(poses.magnitude(increment) / lead))
        self.check_joints(reading, increment)
        return poses.compose(reading.pose, increment)

    def check_inward(self, reading: Reading, increment: Array) -> None:
        """One bounded step from outside, which takes the tool nearer and on no axis further."""
        rig = self._rig
        _refuse(envelope.size_refusal(rig, increment))
        if rig.board.surface is not None and reading.pose[2] < rig.board.surface:
            raise RefusedError(
                "The tool is lower than the board's surface, so the board may be in its way. "
                "Lift it with the arm's own controls, or correct board.surface."
            )
        end = poses.compose(reading.pose, increment)
        gain = (envelope.excess(rig, reading.pose) - envelope.excess(rig, end)) / envelope.SLACK
        if gain.min() < -0.1 or gain.sum() <= 0:
            raise RefusedError("From outside the workspace, only a move toward it is allowed.")
        self.check_joints(reading, increment)

    def check_route(self, reading: Reading, increment: Array, route: Array) -> None:
        """One leg of the taught parking route, which leaves the workspace but not the floor."""
        if too_low := envelope.clearance_refusal(self._rig, route[np.argmin(route[:, 2])]):
            raise RefusedError(f"The route arm.park passes too low. {too_low}")
        self.check_joints(reading, increment)

    def check_joints(self, reading: Reading, increment: Array) -> None:
        """The posture after `increment`. A move that eases a bad posture is allowed."""
        if reading.joints is None or not increment.any():
            return
        joints = reading.chain.after(reading.joints, reading.tool_frame, increment)
        if joints is None:
            raise RefusedError("The arm cannot reach that pose from its present posture.")
        for hazard, margin in self._margins(reading.chain, joints).items():
            if margin < 0 and margin < self._margins(reading.chain, reading.joints)[hazard]:
                raise RefusedError(
                    f"The move would take {hazard}. Give the arm a better posture with its own "
                    "controls while it is disabled, or move the board."
                )

    def _margins(self, chain: kinematics.Chain, joints: Array) -> dict[str, float]:
        """The room that is left before each hazard; negative once it is too near."""
        off_axis, swing = chain.posture(joints)
        room = kinematics.LIMITS - JOINT_MARGIN - np.abs(joints)
        margins = {f"joint {index + 1} near its limit": left for index, left in enumerate(room)}
        margins["the elbow near its singularity"] = abs(joints[_ELBOW]) - BEND_MARGIN
        margins["the wrist near its singularity"] = abs(joints[_WRIST]) - BEND_MARGIN
        margins["the wrist near the singularity above the base"] = off_axis - AXIS_MARGIN
        if self._starting_swing is not None:
            drift = abs(math.remainder(swing - self._starting_swing, math.tau))
            margins["the elbow far from its starting posture"] = self._rig.arm.elbow_drift - drift
        return margins


def _refuse(reason: str | None) -> None:
    if reason is not None:
        raise RefusedError(reason)
