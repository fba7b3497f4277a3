"""The twin's truth: where the tool really is, and what the board then reads. It keeps no time."""

import numpy as np
from scipy.spatial.transform import Rotation

from magservo_core import poses
from magservo_core.arrays import Array
from magservo_core.rig import Rig
from magservo_physics.scene import Scene


class World:
    """A noisy board under an arm that rounds its commands and lands a little off.

    Assign to `scene` to disturb it. `true_pose` is for scoring, never for control.
    """

    def __init__(self, rig: Rig, rng: np.random.Generator) -> None:
        self.rig = rig
        self.scene = Scene.from_rig(rig)
        assert rig.twin is not None  # Scene.from_rig has checked
        self._twin = rig.twin
        self._rng = rng
        self.true_pose = self.scene.level
        self._driven = self.true_pose  # the motors' side of the backlash, which the arm reports
        self._last: tuple[Scene, Array, Array] | None = None

    def reported_pose(self) -> Array:
        """The pose that the arm's controller would send."""
        return self.on_grid(self._driven)

    def on_grid(self, pose: Array) -> Array:
        """Round a pose as the arm's protocol does: position and Euler angles."""
        length, angle = self._twin.grid
        euler = poses.orientation(pose).as_euler("xyz")
        return poses.make_pose(
            np.round(pose[..., :3] / length) * length,
            Rotation.from_euler("xyz", np.round(euler / angle) * angle),
        )

    def landing(self, command: Array) -> Array:
        """Where the motors end up when sent to `command`."""
        scatter = poses.per_axis(*self._twin.scatter)
        miss = scatter * self._rng.standard_normal((*command.shape[:-1], 6))
        return poses.compose(self.on_grid(command), miss)

    def place(self, driven: Array) -> None:
        """Put the motors at exactly this pose; the tool follows, but for the backlash."""
        slack = self._twin.backlash / 2
        self._driven = driven
        trailing = np.clip(self.true_pose[:3], driven[:3] - slack, driven[:3] + slack)
        self.true_pose = np.concatenate([trailing, driven[3:]])

    def move_to(self, command: Array) -> None:
        """Make a whole move at once. One that rounds to the present pose is not made."""
        if np.any(np.abs(poses.between(self.reported_pose(), self.on_grid(command))) > 1e-9):
            self.place(self.landing(command))

    def step(self, increment: Array) -> Array:
        """Move by an increment, and return the one that the arm reports."""
        if not increment.any():
            return np.zeros(6)
        before = self.reported_pose()
        self.move_to(poses.compose(before, increment))
        return poses.between(before, self.reported_pose())

    def frames(self, count: int) -> Array:
        """Frames, (count, sensors, 3), at the present pose."""
        last = self._last
        if last is None or last[0] is not self.scene or last[1] is not self.true_pose:
            last = self._last = (self.scene, self.true_pose, self.scene.reading(self.true_pose))
        return self.measure(np.broadcast_to(last[2], (count, *last[2].shape)))

    def background_frames(self, count: int) -> Array:
        """Frames with the tool taken away."""
        reading = self.scene.reading(None)
        return self.measure(np.broadcast_to(reading, (count, *reading.shape)))

    def measure(self, readings: Array) -> Array:
        """Add the chips' noise to noise-free readings, round them to counts and saturate them."""
        noisy = readings + self._twin.noise * self._rng.standard_normal(readings.shape)
        counts = np.round(noisy / self._twin.resolution) * self._twin.resolution
        return np.clip(counts, -self.rig.board.full_scale, self.rig.board.full_scale)
