"""The twin in-process: the `Robot` protocol on simulated time."""

from collections import deque

import numpy as np

from magservo_arm.backend import Reading, identity
from magservo_arm.guard import Guard
from magservo_arm.realman import timing
from magservo_core import envelope, poses
from magservo_core.arrays import Array, as_array
from magservo_core.errors import DeviceError, RefusedError
from magservo_core.rig import Rig
from magservo_sim.drive import Drive
from magservo_sim.faults import Faults, FaultyBoard
from magservo_sim.world import World

_SOUND = Faults()


class TwinRobot:
    """A board and an arm behind the driver's guard. The arm has no joints, so any rig fits it.

    Assign to `faults` to break it. `world` holds the truth, for scoring and disturbing only.
    """

    def __init__(self, rig: Rig, rng: np.random.Generator) -> None:
        self.rig = rig
        self.world = World(rig, rng)
        self.faults = _SOUND
        self._board = FaultyBoard(self.world, rng)
        self._guard = Guard(rig)
        self._time = 0.0
        self._parked = False
        self._drive: Drive | None = None  # while streaming
        self._on_the_wire: deque[Array] = deque()
        self._reported = (self.world.true_pose, self.world.reported_pose())

    def now(self) -> float:
        return self._time

    def pose(self) -> Array:
        if self._reported[0] is not self.world.true_pose:
            self._reported = (self.world.true_pose, self.world.reported_pose())
        return self._reported[1].copy()

    def tool_frame(self) -> Array:
        return identity()

    def frames(self, count: int) -> Array:
        self.stop()
        times = self._time + np.arange(1, count + 1) / self.rig.board.rate
        self._time += count / self.rig.board.rate
        return self._frames_at(times)

    def step(self, increment: Array) -> Array:
        increment = as_array(increment, (6,), "A step")
        self.stop()
        start = self._start()
        self._guard.check_step(start, increment)
        if not increment.any():
            return np.zeros(6)
        return self._move(start.pose, poses.compose(start.pose, increment))

    def go_to(self, pose: Array) -> None:
        pose = as_array(pose, (7,), "A pose")
        self.stop()
        start = self._start()
        self._guard.check_line(start, pose)
        self._move(start.pose, pose)

    def stream(self, increment: Array) -> None:
        """Have the arm follow the pose at `increment` from its present one. No time passes."""
        start = self._start()
        if reason := envelope.size_refusal(self.rig, increment):
            raise RefusedError(reason)
        pose = self._guard.streamed(start, poses.compose(start.pose, increment))
        self._check_arm()
        self._drive = self._drive or Drive(self.world)
        self._drive.follow(pose, self._time)

    def next_frame(self) -> Array:
        """Let one period pass, and return the frame that then arrives, `board.delay` old."""
        period = 1 / self.rig.board.rate
        whole_periods, rest = divmod(self.rig.board.delay + 1e-9, period)
        while len(self._on_the_wire) < whole_periods:
            self._on_the_wire.append(self._frames_at(np.array([self._time]))[0])
        self._let_pass(period - rest)
        self._on_the_wire.append(self._frames_at(np.array([self._time]))[0])
        self._let_pass(rest)
        return self._on_the_wire.popleft()

    def park(self) -> None:
        """Take the tool away, so that frames show the background until `home`."""
        self.stop()
        self._parked = True

    def home(self) -> None:
        """Go to the workspace's centre, from the parking place too."""
        self._parked = False
        self.go_to(self.world.scene.level)

    def stop(self) -> None:
        """End a stream. Any other move has ended before its call returned."""
        if self._drive is not None:
            self._drive.brake(self._time)
            self._let_pass(max(0.0, self._drive.rests_at - self._time))
        self._drive = None
        self._on_the_wire.clear()

    def _let_pass(self, seconds: float) -> None:
        self._time += seconds
        if self._drive is not None:
            self._drive.advance(self._time)

    def _frames_at(self, times: Array) -> Array:
        if self.faults is _SOUND:
            return (self.world.background_frames if self._parked else self.world.frames)(len(times))
        if self.faults.silent:
            raise DeviceError("The board has stopped sending frames.")
        faults = self.faults.replace(tool_away=True) if self._parked else self.faults
        self._board.check(faults)
        return np.array([self._board.frame(faults, time) for time in times])

    def _check_arm(self) -> None:
        if self.faults.arm not in (None, "no_finish"):
            raise DeviceError(f"The simulated arm has failed: {self.faults.arm}.")

    def _start(self) -> Reading:
        if self._parked:
            raise RefusedError("The arm is parked. Send it home first.")
        return Reading(self.pose())

    def _move(self, start: Array, end: Array) -> Array:
        self._check_arm()
        self.world.move_to(end)
        moved = poses.between(start, self.pose())
        arm = self.rig.arm
        self._time += timing.duration(moved, timing.percent(arm.speed))
        self._time += arm.settle + self.rig.board.delay
        return moved
