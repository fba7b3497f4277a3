"""Where the arm has been, so that a late frame can be set against the pose of its own time."""

from collections import deque

import numpy as np
from scipy.spatial.transform import Rotation

from magservo_core.arrays import Array
from magservo_model.actions import ACTION_SCALE


class Odometry:
    """Sums measured increments, in normalised actions along the axes that the tool started with."""

    def __init__(self, memory: float) -> None:
        self._memory = memory
        self._track: deque[tuple[float, Array]] = deque()
        self._turn = np.eye(3)
        self.place: Array = np.zeros(6)

    def add(self, time: float, moved: Array) -> None:
        self.place = self.place + self.to_fixed(moved / ACTION_SCALE)
        self._turn = self._turn @ Rotation.from_rotvec(moved[3:].copy()).as_matrix()
        self._track.append((time, self.place))
        while len(self._track) > 2 and self._track[1][0] <= time - self._memory:
            self._track.popleft()

    def earliest(self) -> Array:
        """The place as it was `memory` seconds ago."""
        if len(self._track) < 2:
            return self.place
        (then, before), (later, after) = self._track[0], self._track[1]
        share = np.clip((self._track[-1][0] - self._memory - then) / (later - then), 0, 1)
        return before + share * (after - before)

    def to_fixed(self, along_tool: Array) -> Array:
        """Turn (…, 6) from the tool's present axes to the fixed ones."""
        return (along_tool.reshape(-1, 3) @ self._turn.T).reshape(along_tool.shape)

    def to_tool(self, along_fixed: Array) -> Array:
        return (along_fixed.reshape(-1, 3) @ self._turn).reshape(along_fixed.shape)
