"""The twin's motors over time: planned moves, following a stream, and braking."""

import math
from collections.abc import Callable

import numpy as np

from magservo_arm.realman import timing
from magservo_core import poses
from magservo_core.arrays import Array
from magservo_sim.world import World

_INSTANT = 1e-4
_LAGS_TO_REST = 12  # time constants, after which 3 mm has shrunk to nothing measurable


class Drive:
    """Moves a world's tool. Times must not go backwards."""

    def __init__(self, world: World) -> None:
        self.pose = world.reported_pose()
        self.rests_at = -math.inf
        self._world = world
        self._path: Callable[[float], Array] | None = None

    def advance(self, now: float) -> None:
        """Bring the world up to `now`."""
        if self._path is not None:
            self.pose = self._path(min(now, self.rests_at))
            self._world.place(self.pose)
            if now >= self.rests_at:
                self._path = None

    def move(self, command: Array, percent: int, now: float) -> None:
        """Start a straight move, on a trapezoid of speed."""
        self.advance(now)
        whole = poses.between(self.pose, self._world.landing(command))
        duration = max(timing.duration(whole, percent), _INSTANT)
        full_ramp = timing.TOP_SPEEDS[0] * percent / 100 / timing.ACCELERATIONS[0]
        ramp = min(duration / 2, full_ramp)

        def share(time: float) -> float:
            corners = np.maximum(time - np.array([0.0, ramp, duration - ramp]), 0.0)
            return float(corners**2 @ (1, -1, -1) / (2 * ramp * (duration - ramp)))

        self._set_off(whole, share, now, duration)

    def follow(self, command: Array, now: float) -> None:
        """Approach a streamed pose, with the rig's lag as the time constant."""
        self.advance(now)
        lag = max(self._world.rig.arm.lag, _INSTANT)
        whole = poses.between(self.pose, self._world.landing(command))
        self._set_off(whole, lambda time: -math.expm1(-time / lag), now, _LAGS_TO_REST * lag)

    def brake(self, now: float) -> None:
        """Stop as fast as the motors can, and no further on than they were going."""
        self.advance(now)
        if self._path is not None:
            velocity = poses.between(self.pose, self._path(now + _INSTANT)) / _INSTANT
            left = np.linalg.norm(poses.between(self.pose, self._path(self.rests_at)))
            longest = 2 * float(left / (np.linalg.norm(velocity) + 1e-12))
            duration = float(np.max(poses.magnitude(velocity) / timing.ACCELERATIONS))
            duration = max(min(duration, longest), _INSTANT)
            self._set_off(velocity, lambda time: time - time**2 / (2 * duration), now, duration)

    def _set_off(
        self, direction: Array, amount: Callable[[float], float], now: float, duration: float
    ) -> None:
        start = self.pose
        self._path = lambda time: poses.compose(start, amount(time - now) * direction)
        self.rests_at = now + duration
