"""The back end for any other arm: targets out and poses in, which the node carries as topics.

It knows no joints, so that arm's own controller must keep it from limits and singularities.
"""

import math
from collections.abc import Callable

from magservo_arm.backend import STILL_TIME, Reading, is_near
from magservo_arm.realman import timing
from magservo_core import poses
from magservo_core.arrays import Array
from magservo_core.errors import DeviceError
from magservo_core.plausible import is_pose
from magservo_core.rig import Arm

FEEDBACK_TIMEOUT = 0.5


class Topics:
    """A `Backend` that hands each target to `send`, and is given each pose through `receive`."""

    failure = ""  # such an arm has no way to say that it gave a move up

    def __init__(self, arm: Arm, send: Callable[[Array], None], now: float) -> None:
        self.reading: Reading | None = None
        self._arm = arm
        self._send = send
        self._heard = now
        self._target: Array | None = None
        self._earliest = math.inf
        self._landmark: Reading | None = None  # the first of the readings that agree
        self._commanding = False

    @property
    def moving(self) -> bool:
        return self._target is not None

    def fileno(self) -> None:
        return None

    def receive(self, pose: Array, now: float) -> None:
        """Take one pose from the arm. One that is no pose counts as silence."""
        if not is_pose(pose):
            return
        self.reading, self._heard = Reading(pose, asked=now), now
        if self._target is None:
            return
        tolerance = self._arm.tolerance
        if self._landmark is None or not is_near(self._landmark.pose, pose, tolerance / 10):
            self._landmark = self.reading
        still = now - self._landmark.asked >= STILL_TIME
        if now >= self._earliest and still and is_near(pose, self._target, tolerance):
            self._target = None

    def update(self, now: float) -> None:
        if now - self._heard > FEEDBACK_TIMEOUT:
            raise DeviceError(
                f"No valid pose has come on {self._arm.feedback_topic} for {FEEDBACK_TIMEOUT:g} s. "
                "Check arm.feedback_topic, and that the arm's own driver runs."
            )

    def ask(self, now: float) -> None:
        """Poses come unasked."""

    def move(self, pose: Array, speed: float, now: float) -> None:
        assert self.reading is not None  # the guard has judged this move from it
        # The arm picks its own speed, so the next target waits until `speed` would allow it.
        increment = poses.between(self.reading.pose, pose)
        self._earliest = now + self._arm.lag + timing.duration(increment, timing.percent(speed))
        self._target, self._landmark = pose, None
        self.stream(pose, now)

    def stream(self, pose: Array, now: float) -> None:
        self._commanding = True
        self._send(pose)

    def stop(self, now: float) -> None:
        """Make the present pose the target, unless the arm has none from us to pursue."""
        if self._commanding and self.reading is not None:
            self._send(self.reading.pose)
        self._target, self._commanding = None, False

    def clear_errors(self, now: float) -> None:
        """Only the arm's own driver can."""

    def close(self) -> None:
        """The topics belong to the node."""
