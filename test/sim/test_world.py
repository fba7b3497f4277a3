import numpy as np
import pytest

from magservo_core import poses
from magservo_core.arrays import MM
from magservo_sim.world import World


def test_frames_have_the_data_sheets_noise_in_whole_counts(twin_world):
    frames = twin_world.frames(2000)
    np.testing.assert_allclose(frames.std(axis=0).mean(axis=0), [0.32e-6, 0.32e-6, 0.41e-6], 0.02)
    counts = frames * 1711 / 1e-4
    np.testing.assert_allclose(counts, counts.round(), atol=1e-6)


def test_moves_land_with_the_arms_scatter(twin_world):
    commands = np.tile(twin_world.reported_pose(), (4000, 1))
    misses = poses.between(commands, twin_world.landing(commands))
    np.testing.assert_allclose(misses.std(axis=0), poses.per_axis(0.015 * MM, 1e-4), rtol=0.05)


def test_a_turn_under_half_a_milliradian_rounds_to_nothing(twin_world):
    twin_world.step(np.array([0, 0, 0, 0.05, 0, 0.05]))  # off the wrap at ±π
    before = twin_world.true_pose
    assert not twin_world.step(np.array([0, 0, 0, 0, 4e-4, 0])).any()
    np.testing.assert_array_equal(twin_world.true_pose, before)


def test_backlash_moves_the_tool_less_than_the_arm_reports(twin_rig):
    twin = twin_rig.twin.replace(backlash=0.1 * MM, scatter=(0, 0))
    world = World(twin_rig.replace(twin=twin), np.random.default_rng(0))
    forward = np.array([1 * MM, 0, 0, 0, 0, 0])
    world.step(forward)
    before = world.true_pose
    assert world.step(-forward)[0] == pytest.approx(-1 * MM, abs=2e-6)
    assert poses.between(before, world.true_pose)[0] == pytest.approx(-0.9 * MM, abs=2e-6)
