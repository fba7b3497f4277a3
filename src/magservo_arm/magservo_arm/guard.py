"""The last word on every move. It knows the rig and the arm's joints, and nothing of the model."""

import math

import numpy as np

from magservo_arm import kinematics
from magservo_arm.backend import Reading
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

    def check_step(self, reading: Reading, increment: Array) -> None:
        """One bounded step within the workspace."""
        _refuse(envelope.refusal(self._rig, reading.pose, increment))
        self.check_joints(reading, increment)

    def check_line(self, reading: Reading, goal: Array) -> None:
        """A straight way of any length within the workspace; its legs need `check_joints`."""
        _refuse(envelope.start_refusal(self._rig, reading.pose))
        _refuse(envelope.end_refusal(self._rig, goal))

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

    def check_route(self, reading: Reading, increment: Array, waypoint: Array) -> None:
        """One leg toward a waypoint of the taught parking route, which leaves the workspace."""
        _refuse(envelope.clearance_refusal(self._rig, waypoint))
        self.check_joints(reading, increment)

    def check_joints(self, reading: Reading, increment: Array) -> None:
        """The posture after `increment`. A move that eases a bad posture is allowed."""
        if reading.joints is None or not increment.any():
            return
        # Working from the flange makes this independent of the controller's work frame.
        tool = poses.multiply(reading.chain.forward(reading.joints), reading.tool_frame)
        flange = poses.multiply(poses.compose(tool, increment), poses.inverse(reading.tool_frame))
        joints = reading.chain.solve(reading.joints, flange)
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
