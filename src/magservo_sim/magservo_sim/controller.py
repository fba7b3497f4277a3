"""An emulated RealMan controller with an RM75: requests in, replies out. It reads no clock.

Where RealMan documents no behaviour, it does what is hardest on a client: a move of nothing never
finishes, an unknown command is not answered, and only generation 3 sends a finish after a stop.
"""

import math
from collections import deque

import numpy as np

from magservo_arm import kinematics
from magservo_arm.backend import identity
from magservo_arm.kinematics import Chain
from magservo_arm.realman import errors, protocol
from magservo_arm.realman.protocol import Message
from magservo_core import poses
from magservo_core.arrays import DEG, Array
from magservo_sim import replies
from magservo_sim.drive import Drive
from magservo_sim.faults import Faults
from magservo_sim.world import World

# The arm is stood so that the workspace's centre is here in its base frame, with the tool down.
_COMFORTABLE = np.array([0.30, 0.0, 0.22, 0.0, 1.0, 0.0, 0.0])
_NEARBY_JOINTS = np.array([0, 27, 0, 92, 0, 61, 0]) * DEG
_QUEUE_LENGTH = 300


class Controller:
    """Assign to `faults` to break it."""

    def __init__(self, world: World, token: str = "") -> None:
        self.faults = Faults()
        self.drive = Drive(world)
        self._world = world
        self._token = token
        self._chain = Chain()
        self._work_frame = poses.multiply(_COMFORTABLE, poses.inverse(world.scene.level))
        self._joints: Array = _NEARBY_JOINTS
        self._joints_at = identity()
        self._error = 0
        self._moves: deque[tuple[Array, int]] = deque()  # like a real one, it queues them
        self._ends_at: float | None = None  # of the move under way

    @property
    def due(self) -> float:
        """When `advance` will next have something to send."""
        return math.inf if self._ends_at is None else self._ends_at

    def advance(self, now: float) -> list[Message]:
        """Move on to `now`, and return what the controller sends unasked."""
        self.drive.advance(now)
        events = []
        if now >= self.due:
            self._ends_at = None
            if self.faults.arm == "collide":
                self.collide(now)
            if self.faults.arm not in ("no_finish", "mute"):
                events.append(replies.finish(succeeded=not self._error))
        while self._moves and self._ends_at is None:
            events += self._begin(*self._moves.popleft(), now)
        return events

    def handle(self, request: Message, now: float) -> list[Message]:
        """Everything to send in answer to `request`."""
        if self.faults.arm == "mute":
            return []
        return [*self.advance(now), *self._answer(request, now), *self.advance(now)]

    def nudge(self, increment: Array, now: float) -> None:
        """Move the arm as a pendant or another program would."""
        self.drive.advance(now)
        self.drive.move(poses.compose(self.drive.pose, increment), 20, now)

    def collide(self, now: float) -> None:
        """Stop with the error that the arm's collision detection gives."""
        self._error = errors.COLLISION
        self._brake(now)

    def _answer(self, request: Message, now: float) -> list[Message]:
        match name := request.get("command"):
            case "movel":
                accepted = self.faults.arm != "refuse" and len(self._moves) < _QUEUE_LENGTH
                if accepted := accepted and 1 <= request["v"] <= 100:
                    self._moves.append((protocol.pose_from_wire(request["pose"]), request["v"]))
                return [{"command": name, "receive_state": accepted}]
            case "movep_follow":
                self._follow(request, now)
                return []
            case "set_arm_stop":
                cut_short = self._ends_at is not None and self.faults.generation == 3
                self._brake(now)
                return [{"command": name, "arm_stop": True}] + [replies.finish(False)] * cut_short
            case "clear_system_err":
                self._error = 0
                return [{"command": name, "clear_state": True}]
            case "get_current_arm_state":
                state = {"joint": self._wire_joints(), "pose": self._wire_pose()}
                state |= replies.error_field(self._error, self.faults.error_shape)
                return [{"arm_state": state, "state": "current_arm_state"}]
            case "get_arm_current_trajectory":
                idle = self._ends_at is None
                kind, data = ("none", self._wire_joints()) if idle else ("movel", self._wire_pose())
                return [{"data": data, "state": "arm_current_trajectory", "type": kind}]
            case "get_arm_software_info":
                return [replies.software(self.faults.generation) | {"twin": self._token}]
            case "get_current_work_frame":
                return [replies.work_frame(self._work_frame)]
        return [replies.FIXED[name]] if name in replies.FIXED else []

    def _begin(self, target: Array, percent: int, now: float) -> list[Message]:
        self._error = self._trouble_with(target)  # a new move wipes the last error
        if self._error:
            return [replies.finish(succeeded=False)]
        if self.faults.arm == "stall":
            self._ends_at = math.inf
        elif protocol.pose_to_wire(target) != self._wire_pose():
            self.drive.move(target, percent, now)
            halfway = (now + self.drive.rests_at) / 2
            self._ends_at = halfway if self.faults.arm == "collide" else self.drive.rests_at
        return []

    def _follow(self, request: Message, now: float) -> None:
        if "pose_quat" in request:
            target = protocol.fine_pose_from_wire(request["pose_quat"])
        else:
            target = protocol.pose_from_wire(request["pose"])
        self._error = self._trouble_with(target)
        if self.faults.arm == "collide":
            self.collide(now)
        elif not self._error and self.faults.arm not in ("refuse", "stall"):
            self.drive.follow(target, now)

    def _trouble_with(self, target: Array) -> int:
        joints = self._solve(self._present_joints(), target)
        if joints is None or self.faults.arm == "unreachable":
            return errors.UNREACHABLE
        return errors.PAST_JOINT_LIMIT if np.any(np.abs(joints) > kinematics.LIMITS) else 0

    def _brake(self, now: float) -> None:
        self._moves.clear()
        self._ends_at = None
        self.drive.brake(now)

    def _solve(self, joints: Array, pose: Array) -> Array | None:
        return self._chain.solve(joints, poses.multiply(self._work_frame, pose))

    def _present_joints(self) -> Array:
        if self._joints_at is not self.drive.pose:
            joints = self._solve(self._joints, self.drive.pose)
            self._joints_at = self.drive.pose
            self._joints = self._joints if joints is None else joints
        return self._joints

    def _wire_joints(self) -> list[int]:
        return protocol.joints_to_wire(self._present_joints())

    def _wire_pose(self) -> list[int]:
        return protocol.pose_to_wire(self._world.reported_pose())
