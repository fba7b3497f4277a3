"""Training data from the twin, all at once: the walks of `magservo collect`, without the wait."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from magservo_core.arrays import Array, Indices
from magservo_core.bags.writer import BagWriter
from magservo_core.recording import Recording
from magservo_core.rig import Rig
from magservo_core.walks import BACKGROUND_FRAMES, FRAMES_PER_POSE, plan_walks
from magservo_sim.world import World

MOVE_TIME = 0.3
"""Seconds between stops, on the bag's clock."""
_BATCH = 10_000


def record(rig: Rig, count: int, rng: np.random.Generator) -> Recording:
    """One frame at each of `count` settled poses, labelled with what the arm reports."""
    world = World(rig, rng)
    episodes, reported, readings = _visit(world, count, rng)
    return Recording(
        episodes, reported, world.measure(readings), _background(world), simulated=True
    )


def record_bag(
    rig: Rig,
    count: int,
    rng: np.random.Generator,
    path: Path,
    overwrite: bool = False,
    progress: Callable[[int], object] = lambda done: None,
) -> None:
    """Write the bag that `magservo collect` would, on a clock that starts at zero."""
    world, writer = World(rig, rng), BagWriter(path, rig, overwrite=overwrite)
    episodes, reported, readings = _visit(world, count, rng)
    dwell = FRAMES_PER_POSE / rig.board.rate
    with writer as bag:
        bag.write_setup(0.0, None, _background(world))
        for index, (pose, reading) in enumerate(zip(reported, readings, strict=True)):
            time = (index + 1) * (MOVE_TIME + dwell)
            if index == 0 or episodes[index] != episodes[index - 1]:
                bag.start_episode(time - MOVE_TIME)
            frames = world.measure(np.broadcast_to(reading, (FRAMES_PER_POSE, *reading.shape)))
            bag.write_stop(time, time + dwell, pose, frames)
            progress(index + 1)


def _visit(world: World, count: int, rng: np.random.Generator) -> tuple[Indices, Array, Array]:
    """Each stop's episode, its pose as the arm reports it, and the noise-free reading there."""
    walks = plan_walks(world.rig, count, rng)
    offsets = np.concatenate([walk.stops for walk in walks])
    episodes = np.repeat(np.arange(len(walks)), [len(walk.stops) for walk in walks])
    assert world.rig.workspace is not None  # plan_walks has checked
    landed = world.landing(world.rig.workspace.pose_at(offsets))
    batches = np.split(landed, range(_BATCH, count, _BATCH))  # bounds the field code's memory
    readings = np.concatenate([world.scene.reading(batch) for batch in batches])
    return episodes, world.on_grid(landed), readings


def _background(world: World) -> Array:
    return world.background_frames(BACKGROUND_FRAMES).mean(axis=0)
