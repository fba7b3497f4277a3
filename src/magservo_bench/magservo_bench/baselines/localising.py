"""Servoing through a pose estimate: locate the target and the tool, and move by the difference."""

from collections.abc import Callable

import numpy as np

from magservo_bench.baselines.averaging import Averaging
from magservo_bench.baselines.controller import Estimator
from magservo_bench.baselines.neighbours import Neighbours
from magservo_core import poses
from magservo_core.arrays import Array
from magservo_core.recording import Recording
from magservo_core.rig import Rig
from magservo_physics.fitting import DipoleLocaliser, fit_recording

Locate = Callable[[Array, Array | None], Array]
"""From a background-corrected field, and a guess if there is one, to a pose."""


class Localising(Estimator):
    """The target is located from its taught frames, so that the localiser's bias cancels there."""

    def __init__(self, locate: Locate, drift: float) -> None:
        self._locate = locate
        self._averaging = Averaging(drift)
        self.reset()

    def reset(self) -> None:
        self._pose: Array | None = None
        self._goal: Array | None = None
        self._averaging.reset()

    def aim(self, field: Array) -> None:
        self._goal = self._locate(field, self._goal)

    def observe(self, field: Array, moved: Array | None) -> None:
        expected = self._pose
        if expected is None:
            expected = self._locate(field, self._goal)
        elif moved is not None:
            expected = poses.compose(expected, moved)
        surprise = poses.between(expected, self._locate(field, expected))
        self._pose = poses.compose(expected, self._averaging.gain(moved, surprise) * surprise)

    def error(self) -> Array:
        assert self._pose is not None
        assert self._goal is not None
        return poses.between(self._pose, self._goal)


def calibrated_dipoles(
    recording: Recording, rig: Rig, rng: np.random.Generator, ambient: bool = False
) -> Locate:
    """Levenberg–Marquardt on dipoles and chips fitted to the recording, as for `--prior`."""
    localiser = DipoleLocaliser(fit_recording(recording, rig, rng), ambient)
    neighbours = Neighbours(recording)
    background = 0.0 if recording.background is None else recording.background

    def locate(field: Array, guess: Array | None) -> Array:
        if guess is None:
            guess = neighbours.poses[neighbours.nearest(field)[0]]
        return localiser.locate(field + background, guess)

    return locate
