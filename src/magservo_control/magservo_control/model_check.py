"""A model's first run: a few small moves, each set against what the model makes of it.

It catches what no file can show: a board turned or wired differently, a remounted fixture, or a
model from another rig.
"""

import numpy as np

from magservo_core import envelope, poses
from magservo_core.arrays import DEG, MM, Array
from magservo_core.errors import DeviceError
from magservo_core.readout import describe_move
from magservo_core.rig import Rig
from magservo_model import Model
from magservo_model.observation import Observation

FRAMES = 5
"""Frames averaged before and after each move."""
BAD_FRAMES = 10
"""Faulty frames that end the check."""
MISMATCH = 0.4
"""The share of a move that the model may get wrong, over and above the noise."""
_SIZE = poses.per_axis(2 * MM, 2 * DEG)
# Three moves cover the six axes. A fourth leads back.
_DIRECTIONS = np.array([[1, 0, 0, 0, 0, 1], [0, 1, 0, 1, 0, 0], [0, 0, 1, 0, 1, 0]])


class ModelCheck:
    """Give `advance` each fresh frame and make the move that it returns, until `passed`."""

    def __init__(
        self, rig: Rig, model: Model, backgrounds: tuple[Array | None, Array | None]
    ) -> None:
        self._rig, self._model, self._backgrounds = rig, model, backgrounds
        self._size = np.minimum(_SIZE, 0.9 * rig.arm.step_limit)
        self._frames: list[Array] = []
        self._stations: list[tuple[Array, Array]] = []  # each one's pose and frames
        self._bad_frames = 0
        self._asked: Array = np.zeros(6)
        self.passed = False

    def advance(self, observation: Observation, pose: Array) -> Array:
        """The next increment, or zeros to hold still. A failed check raises `DeviceError`."""
        if observation.fault:
            self._bad_frames += 1
            if self._bad_frames >= BAD_FRAMES:
                raise DeviceError(observation.fault)
            return np.zeros(6)
        field = self._model.correct(observation.field, *self._backgrounds)
        self._frames.append(np.where(observation.mask[:, None], field, np.nan))
        if len(self._frames) < FRAMES:
            return np.zeros(6)

        self._stations.append((pose, np.array(self._frames)))
        self._frames = []
        made = len(self._stations) - 1
        if made:
            self._judge(*self._stations[-2:])
        if made < len(_DIRECTIONS):
            self._asked = self._probe(pose, self._size * _DIRECTIONS[made])
            return self._asked
        self.passed = True
        back = poses.shorten(poses.between(pose, self._stations[0][0]), self._rig.arm.step_limit)
        return np.zeros(6) if envelope.refusal(self._rig, pose, back) else back

    def _probe(self, pose: Array, wanted: Array) -> Array:
        """The move with whichever signs the guard allows."""
        for signs in (1, 1), (1, -1), (-1, 1), (-1, -1):
            seen = self._model.observable @ (wanted * poses.per_axis(*signs))
            increment = poses.shorten(seen, self._size)
            if (reason := envelope.refusal(self._rig, pose, increment)) is None:
                return increment
        raise DeviceError(f"There is no room for the model's check moves. {reason}")

    def _judge(self, before: tuple[Array, Array], after: tuple[Array, Array]) -> None:
        moved = self._model.observable @ poses.between(before[0], after[0])
        if np.linalg.norm(moved / self._size) < 0.5 * np.linalg.norm(self._asked / self._size):
            raise DeviceError(
                f"The arm made {describe_move(moved)} of a check move of "
                f"{describe_move(self._asked)}. Check the arm."
            )
        seen = self._model.displacements(before[1], after[1])
        miss = seen.mean(axis=0) - moved
        noise = seen.std(axis=0, ddof=1) / np.sqrt(FRAMES)
        size, error, spread = np.linalg.norm(np.stack([moved, miss, noise]) / self._size, axis=1)
        # The allowance for noise is capped, so that a model which sees only noise still fails.
        if not error <= MISMATCH * max(size, 1.0) + min(2 * spread, 0.5):
            raise DeviceError(
                f"The model failed its check: it misread a move of {describe_move(moved)} by "
                f"{describe_move(miss)}. Check the board's place and sensor order, the fixture "
                "and the tool frame, or train a model on this rig."
            )
