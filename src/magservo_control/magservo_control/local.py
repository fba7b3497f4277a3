"""A `ServoRobot` without ROS: the controller's `Session`, driven by blocking calls."""

from collections import deque
from typing import Protocol

import numpy as np

from magservo_control.admission import Admission
from magservo_control.commands import Claim, Command, End, Halt, Move, Reply, Stream
from magservo_control.goal import Goal, OnStep, Outcome, StepRecord
from magservo_control.session import Session
from magservo_core.arrays import Array
from magservo_core.errors import MagServoError
from magservo_core.robot import Robot
from magservo_core.store import Store
from magservo_model import Model, Observer


class StreamingRobot(Robot, Protocol):
    def stream(self, increment: Array) -> None:
        """Head for a pose that is `increment` from the present one, and return at once."""

    def next_frame(self) -> Array:
        """The next frame to arrive, whether or not the arm is moving."""


class LocalRobot:
    """Adds a controller to `robot`. `store` is where goals' names are looked up.

    `model` and `background` may be replaced between goals.
    """

    def __init__(
        self,
        robot: StreamingRobot,
        model: Model,
        background: Array | None = None,
        store: Store | None = None,
        rng: np.random.Generator | None = None,
    ) -> None:
        self.model, self.background = model, background
        self._robot, self._admission = robot, Admission(store, rng)
        self._stopped = False
        self.rig, self.now, self.pose = robot.rig, robot.now, robot.pose
        self.tool_frame, self.frames = robot.tool_frame, robot.frames
        self.step, self.go_to, self.home, self.park = (
            robot.step,
            robot.go_to,
            robot.home,
            robot.park,
        )

    def stop(self) -> None:
        self._stopped = True
        self._robot.stop()

    def servo(self, goal: Goal, on_step: OnStep | None = None) -> Outcome:
        model, background = self.model, self.background
        session = self._admission.admit(goal, self.rig, model, background, self.tool_frame())
        observer = Observer(model, *session.backgrounds)
        self._stopped = False
        steps: list[StepRecord] = []
        commands = deque(session.start(self.now()))
        try:
            while True:
                if self._stopped and session.state != "ended":
                    commands = deque(session.end("cancelled", "cancelled"))
                command = commands.popleft() if commands else None
                if isinstance(command, End):
                    return Outcome(command.ending, command.status, tuple(steps))
                if isinstance(command, StepRecord):
                    steps.append(command)
                    if on_step:
                        on_step(command)
                else:
                    commands.extend(self._carry_out(command, session, observer))
        except BaseException:
            self._robot.stop()
            raise

    def _carry_out(
        self, request: Claim | Move | Stream | Halt | None, session: Session, observer: Observer
    ) -> list[Command]:
        """Do what the session asks or, when it asks nothing, give it the next frame."""
        try:
            if request is None:
                streaming = session.state == "streaming"
                frame = self._robot.next_frame() if streaming else self.frames(1)[0]
                observation = observer.observe(frame)
                session.on_pose(self.pose(), self.now())
                return session.on_frame(observation, self.now(), self.now())
            if isinstance(request, Halt):
                self._robot.stop()
            elif isinstance(request, Stream):
                self._robot.stream(request.increment)
            else:
                if isinstance(request, Move):
                    self.step(request.increment)
                session.on_pose(self.pose(), self.now())
                return session.on_reply(Reply(request.id, self.pose()), self.now())
        except MagServoError as error:
            return session.end("failed", str(error))
        return []
