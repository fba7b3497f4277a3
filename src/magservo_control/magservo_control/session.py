"""One goal from start to end: move, settle, pair with a fresh frame, time out, cancel.

Events go in, each with its time, and commands come out. The controller node and `LocalRobot` both
drive it.

    claiming → looking ⇄ moving
                  ↓
              streaming             any state → ended, always with a halt
"""

import itertools
import math
from typing import Literal

import numpy as np

from magservo_control.commands import Claim, Command, End, Halt, Move, Reply, Stream
from magservo_control.goal import Ending, Goal, StepRecord
from magservo_control.model_check import ModelCheck
from magservo_control.pairing import frame_patience, frame_wait
from magservo_control.references import backgrounds
from magservo_control.servo import Servo
from magservo_control.settings import ServoSettings
from magservo_control.step import Step
from magservo_core import poses
from magservo_core.arrays import Array
from magservo_core.envelope import refusal
from magservo_core.errors import MagServoError
from magservo_core.rig import Rig
from magservo_model import Model
from magservo_model.observation import Observation

ARM_PATIENCE = 3.0
"""Seconds without a word from the arm that end any goal."""
MOVE_PATIENCE = 20.0
"""A backstop: the driver has its own, tighter deadline for a move."""
CLAIM_PERIOD = 0.5
"""How often to claim the arm: a new driver may miss a claim, and lets a silent owner's lapse."""

State = Literal["claiming", "looking", "moving", "streaming", "ended"]


class Session:
    """A goal whose targets are given as frames. A `check` runs before the servo sees a frame."""

    def __init__(
        self,
        rig: Rig,
        model: Model,
        goal: Goal,
        background: Array | None = None,
        rng: np.random.Generator | None = None,
        check: ModelCheck | None = None,
    ) -> None:
        self._rig, self._goal, self._model_id, self._check = rig, goal, model.id, check
        self._servo = Servo(
            model,
            profile=goal.profile,
            settings=ServoSettings.for_rig(rig, goal.profile),
            rng=rng,
            background=background,
            feasible=lambda increment: refusal(rig, self.pose, increment) is None,
        )
        self._servo.start(goal.targets, goal.tolerance, goal.speed, goal.hold)
        self.backgrounds = backgrounds(goal.targets, background)
        """What the `Observer` behind this session's frames must be given."""
        self.state: State = "claiming"
        self.pose: Array = np.full(7, np.nan)
        """The arm's latest measured pose."""
        self._servo_pose: Array | None = None  # where the arm was at the servo's last frame
        self._ids = itertools.count(1)
        self._awaited = 0
        self._began = self._asked = self._arm_heard = self._frame_heard = 0.0
        self._fresh_after, self._has_looked = math.inf, False

    @property
    def waypoints(self) -> int:
        return len(self._goal.targets)

    @property
    def summary(self) -> str:
        """What is about to happen, for a log."""
        targets = "1 target" if self.waypoints == 1 else f"{self.waypoints} targets"
        first = ", after checking it with four small moves" if self._check else ""
        return f"Servoing to {targets} with the model {self._model_id}{first}."

    @property
    def deadline(self) -> float:
        """When `on_time` must next be called, unless another event comes first."""
        renewal = self._asked + CLAIM_PERIOD if self.state in ("claiming", "looking") else math.inf
        return min(self._timeout()[0], renewal)

    def start(self, now: float) -> list[Command]:
        self._began = self._arm_heard = self._asked = now
        self._awaited = next(self._ids)
        return [Claim(self._awaited)]

    def on_reply(self, reply: Reply, now: float) -> list[Command]:
        if reply.problem:
            return self.end("refused" if self.state == "claiming" else "failed", reply.problem)
        if reply.id != self._awaited or self.state not in ("claiming", "moving"):
            return []
        if self.state == "moving" and self._goal.single_step:
            return self.end("stepped", "made one step")
        # A move's reply already waits for the arm to settle; a claim may come right after a stop.
        settle = self._rig.arm.settle if self.state == "claiming" else 0.0
        self.state, self.pose, self._arm_heard = "looking", reply.pose, now
        self._frame_heard = self._fresh_after = now + settle + frame_wait(self._rig.board)
        return []

    def on_pose(self, pose: Array, now: float) -> None:
        self._arm_heard = now
        # Between steps the reply's settled pose stands, but a claim may find the arm braking.
        if self.state == "streaming" or not self._has_looked:
            self.pose = pose

    def on_frame(self, observation: Observation, arrived: float, now: float) -> list[Command]:
        """`arrived` is the frame's receipt time, less any time that it spent in queues."""
        if self.state not in ("looking", "streaming") or arrived < self._fresh_after:
            return []
        if now >= self._timeout()[0]:
            return self.on_time(now)
        if observation.model_id != self._model_id:
            return self.end(
                "failed",
                f"model: the model node runs {observation.model_id} and the controller "
                f"{self._model_id}. Send the goal again.",
            )
        self._frame_heard, self._has_looked = arrived, True
        if self._check and not self._check.passed:
            try:
                return self._move(self._check.advance(observation, self.pose), now)
            except MagServoError as error:
                return self.end("failed", str(error))

        moved: Array = np.zeros(6)
        if self._servo_pose is not None and self._servo_pose is not self.pose:
            moved = poses.between(self._servo_pose, self.pose)
        self._servo_pose = self.pose
        step = self._servo.advance(observation, moved, arrived)
        record = StepRecord(now - self._began, self.pose, observation.field, step)
        return self._act(step, record, now)

    def on_time(self, now: float) -> list[Command]:
        deadline, reason = self._timeout()
        if now >= deadline:
            return self.end("failed", reason)
        if now < self.deadline:
            return []
        self._asked = now
        return [Claim(self._awaited if self.state == "claiming" else next(self._ids))]

    def end(self, ending: Ending, status: str) -> list[Command]:
        """Stop the arm and end the goal; cancelling is one use. Later events change nothing."""
        if self.state == "ended":
            return []
        del self._servo  # it refers back to this session, and would keep a long path in memory
        # A refused claim leaves the arm to its owner, whom a halt would stop.
        self.state, halt = "ended", [] if ending == "refused" else [Halt()]
        return [*halt, End(ending, status)]

    def _act(self, step: Step, record: StepRecord, now: float) -> list[Command]:
        """The arm's command goes first, so that nothing delays it."""
        if step.done:
            halt, end = self.end("reached" if step.reached else "failed", step.status)
            return [halt, record, end]
        if self._goal.speed is None:
            return [*self._move(step.increment, now), record]
        if self.state != "streaming":
            self.state, self._arm_heard = "streaming", now
        pose = poses.compose(self.pose, step.increment)
        return [Stream(next(self._ids), step.increment, pose), record]

    def _move(self, increment: Array, now: float) -> list[Command]:
        if not increment.any():
            return []
        self.state, self._asked, self._awaited = "moving", now, next(self._ids)
        return [Move(self._awaited, increment)]

    def _timeout(self) -> tuple[float, str]:
        """The earliest way of running out of time from this state."""
        no_frames = "frames are stale: none arrived in time. Check the board and the model node."
        no_arm = "the arm's driver is silent. Check that it runs and that the arm is connected."
        no_reply = "the arm did not finish a move in time. Check the arm and its driver."
        if self.state == "ended":
            return math.inf, ""
        if self.state == "streaming":
            heard, reason = min((self._frame_heard, no_frames), (self._arm_heard, no_arm))
            return heard + self._rig.arm.stream_timeout, reason
        if self.state == "claiming":
            return self._began + 2 * ARM_PATIENCE, no_arm
        silence = (self._arm_heard + ARM_PATIENCE, no_arm)
        if self.state == "looking":
            return min(silence, (self._frame_heard + frame_patience(self._rig.board), no_frames))
        return min(silence, (self._asked + MOVE_PATIENCE + self._rig.arm.settle, no_reply))
