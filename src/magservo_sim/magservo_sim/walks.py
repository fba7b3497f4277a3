"""Training data from the twin, all at once: short random walks from all over the workspace."""

import numpy as np

from magservo_core.recording import Recording
from magservo_core.rig import Rig
from magservo_sim.world import World

EPISODE_LENGTH = 10
BACKGROUND_FRAMES = 200


def record(rig: Rig, count: int, rng: np.random.Generator) -> Recording:
    """One frame at each of `count` settled poses, labelled with what the arm reports."""
    world = World(rig, rng)
    assert rig.workspace is not None  # World has checked
    half = rig.workspace.half_widths
    walks = -(-count // EPISODE_LENGTH)
    sizes = rng.uniform(0.3, 2.0, (walks, EPISODE_LENGTH, 1))
    steps = rig.arm.step_limit * np.clip(sizes * rng.standard_normal((*sizes.shape[:2], 6)), -1, 1)
    offsets = rng.uniform(-half, half, (walks, 1, 6)) + steps.cumsum(axis=1)
    offsets = np.clip(2 * np.clip(offsets, -half, half) - offsets, -half, half)  # bounce off walls
    landed = world.landing(rig.workspace.pose_at(offsets.reshape(-1, 6)[:count]))
    return Recording(
        episodes=np.arange(count) // EPISODE_LENGTH,
        poses=world.on_grid(landed),
        fields=world.measure(world.scene.reading(landed)),
        background=world.background_frames(BACKGROUND_FRAMES).mean(axis=0),
        simulated=True,
    )
