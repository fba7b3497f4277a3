import numpy as np
import pytest

from magservo_cli.main import run
from magservo_core.data import read_recording
from magservo_core.rig import load_rig
from magservo_core.walks import plan_walks
from magservo_physics.scene import Scene

RIG = load_rig()


@pytest.mark.parametrize("count", [500, 10_000])
def test_the_first_500_poses_already_cover_every_axis_evenly(count):
    _, offsets = plan_walks(RIG, count, np.random.default_rng(0))
    shares = offsets / RIG.workspace.half_widths
    assert np.abs(shares).max() <= 1
    for axis in shares[:500].T:
        assert np.histogram(axis, 4, (-1, 1))[0] == pytest.approx(125, rel=0.25)


def test_walks_start_near_the_centre_and_mix_small_and_large_steps_within_the_limit():
    episodes, offsets = plan_walks(RIG, 2000, np.random.default_rng(0))
    radius = np.abs(offsets / RIG.workspace.half_widths).max(axis=1)
    assert radius[:50].mean() < 0.8 * radius.mean()
    steps = np.abs(np.diff(offsets, axis=0)[np.diff(episodes) == 0]) / RIG.arm.step_limit
    assert steps.max() <= 1 + 1e-9
    assert ((steps < 0.2).mean(axis=0) > 0.1).all()
    assert ((steps > 0.9).mean(axis=0) > 0.1).all()


def test_a_simulated_bag_reads_back_as_the_twins_physics_and_noise(tmp_path):
    assert run(["simulate", "-o", str(tmp_path / "bag"), "--poses", "200"]) == 0
    recording, scene = read_recording(tmp_path / "bag"), Scene.from_rig(RIG)
    assert (len(recording), recording.episodes.max(), recording.rejects) == (200, 39, {})
    assert recording.simulated
    assert np.std(recording.fields - scene.reading(recording.poses)) < 0.2e-6
    np.testing.assert_allclose(recording.background, scene.reading(None), atol=0.15e-6)
    assert recording.noise.mean(axis=0) == pytest.approx(RIG.twin.noise, rel=0.05)


def test_the_seed_alone_decides_what_is_simulated(tmp_path):
    for name, seed in ("a", "1"), ("b", "1"), ("c", "2"):
        assert run(["simulate", "-o", str(tmp_path / name), "--poses", "9", "--seed", seed]) == 0
    a, b, c = ((tmp_path / name / "magservo.mcap").read_bytes() for name in "abc")
    assert a == b != c
