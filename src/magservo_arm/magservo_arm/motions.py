"""The three things that the arm can be busy with, each written as a generator.

One runs until it must wait, and yields the latest time at which to resume it; the driver also
resumes it whenever the arm has sent something. It raises `DeviceError` if the arm lets it down.
"""

import math
from collections import deque
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from magservo_arm.backend import STILL_TIME, Backend, Reading, is_near
from magservo_arm.commands import Command, Outcome, Result
from magservo_arm.legs import Leg
from magservo_arm.realman import timing
from magservo_core import poses
from magservo_core.arrays import MM, Array
from magservo_core.errors import DeviceError
from magservo_core.rig import Arm

Motion = Generator[float, None, Result | None]

_STALL_GRACE = 1.0
_HALT_TIMEOUT = 2.0
_STREAM_MEMORY = 0.5
_OFF_PATH = "The arm left its path. Check that nothing else commands it."


class _Streamed(NamedTuple):
    time: float
    pose: Array
    lead: float


class Motions:
    """The motions of one back end. The driver keeps `now` up to date."""

    def __init__(self, arm: Arm, backend: Backend) -> None:
        self.now = 0.0
        self._arm = arm
        self._backend = backend
        self._streamed: deque[_Streamed] = deque()

    @property
    def reading(self) -> Reading:
        assert self._backend.reading is not None  # no motion starts before the first
        return self._backend.reading

    def travel(self, command: Command, leg: Leg) -> Motion:
        """Move, let the arm settle, and measure what it did."""
        backend, start = self._backend, self.reading.pose
        target = poses.compose(start, leg.increment)
        backend.move(target, leg.speed, self.now)
        expected = timing.duration(leg.increment, timing.percent(leg.speed))
        deadline = self.now + 2 * expected + _STALL_GRACE
        while backend.moving:
            if self.now >= deadline:
                raise DeviceError("The arm stalled: it did not finish its move in time.")
            self._check_between(start, target)
            yield deadline
        arrived = self.now
        # After a failure, too: the reading holds the error code, which says more.
        reading = yield from self._reading_after(self._arm.settle if leg.last else 0.0)
        if backend.failure:
            raise DeviceError(backend.failure)
        if not is_near(reading.pose, target, self._arm.tolerance):
            miss = np.linalg.norm(reading.pose[:3] - target[:3]) / MM
            raise DeviceError(f"The arm ended off its target, by {miss:.1f} mm (arm.tolerance).")
        outcome = Outcome.DONE if leg.last else Outcome.PARTWAY
        moved = poses.between(start, reading.pose)
        return Result(outcome, command.owner, command.id, reading.pose, moved, arrived=arrived)

    def follow(self, pose: Array) -> None:
        """Stream one pose. `watch_stream` must be running."""
        self._backend.stream(pose, self.now)
        lead = float(np.linalg.norm(pose[:3] - self.reading.pose[:3]))
        self._streamed.append(_Streamed(self.now, pose, lead))
        while self._streamed[0].time < self.now - _STREAM_MEMORY:
            self._streamed.popleft()

    def watch_stream(self) -> Motion:
        """Run for as long as poses keep coming and the arm keeps following them."""
        tolerance, landmark, landmark_time = self._arm.tolerance, self.reading.pose, self.now
        while self.now < (deadline := self._streamed[-1].time + self._arm.stream_timeout):
            pose, target = self.reading.pose, self._streamed[-1].pose
            # When the stream turns back, the arm goes on for a moment after the earlier poses.
            allowed = 2 * (max(streamed.lead for streamed in self._streamed) + tolerance)
            if np.linalg.norm(pose[:3] - target[:3]) > allowed:
                raise DeviceError(_OFF_PATH)
            if is_near(pose, target, 2 * tolerance) or not is_near(pose, landmark, tolerance):
                landmark, landmark_time = pose, self.now
            elif self.now - landmark_time > self._arm.lag + _STALL_GRACE:
                raise DeviceError("The arm stalled: it does not follow the streamed poses.")
            yield deadline
        raise DeviceError(
            f"No streamed pose came for {self._arm.stream_timeout:g} s (arm.stream_timeout). "
            "Check that the board and the controller still run."
        )

    def come_to_rest(self) -> Motion:
        """Wait until two new readings agree. An arm may not say that a stop is complete."""
        deadline = self.now + _HALT_TIMEOUT
        before = yield from self._reading_after(0.0)
        while self.now < deadline:
            after = yield from self._reading_after(STILL_TIME)
            if is_near(before.pose, after.pose, self._arm.tolerance / 4):
                return None
            before = after
        raise DeviceError("The arm keeps moving, and not on this driver's command.")

    def _reading_after(self, wait: float) -> Generator[float, None, Reading]:
        since = self.now + wait
        while self.now < since:
            yield since
        stale = self.reading
        while self.reading is stale or self.reading.asked < since:
            self._backend.ask(self.now)
            yield math.inf  # the back end times its own replies
        return self.reading

    def _check_between(self, start: Array, target: Array) -> None:
        length = np.linalg.norm(target[:3] - start[:3])
        detour = sum(np.linalg.norm(self.reading.pose[:3] - end[:3]) for end in (start, target))
        if detour > length + 4 * self._arm.tolerance:
            raise DeviceError(_OFF_PATH)
