import numpy as np
import pytest

from magservo_cli.main import run
from magservo_core.data import read_recording
from magservo_core.rig import load_rig
from magservo_core.walks import plan_walks
from magservo_physics.scene import Scene

RIG = load_rig()


def plan(count):
    return plan_walks(RIG, count, np.random.default_rng(0))


@pytest.mark.parametrize(("count", "first"), [(500, 500), (10_000, 1000)])
def test_few_poses_and_the_first_of_many_cover_every_axis_evenly(count, first):
    shares = np.vstack([walk.stops for walk in plan(count)]) / RIG.workspace.half_widths
    assert len(shares) == count
    assert np.abs(shares).max() <= 1
    for axis in shares[:first].T:
        assert np.histogram(axis, 4, (-1, 1))[0] == pytest.approx(first / 4, rel=0.3)


def test_walks_start_near_the_centre_and_mix_small_and_large_steps_within_the_limit():
    walks = plan(2000)
    distances = [np.abs(walk.way[-1] / RIG.arm.step_limit).max() for walk in walks]
    assert distances[0] < 0.6 * np.mean(distances)
    steps = np.abs(np.vstack([np.diff(walk.stops, axis=0) for walk in walks])) / RIG.arm.step_limit
    assert steps.max() <= 1 + 1e-9
    assert ((steps < 0.2).mean(axis=0) > 0.1).all()
    assert ((steps > 0.9).mean(axis=0) > 0.1).all()


def test_a_round_comes_back_the_way_it_went_so_that_the_elbow_cannot_drift():
    trail = []
    for place in map(tuple, np.vstack([walk.way for walk in plan(1010)])):
        if trail[-2:-1] == [place]:
            trail.pop()
        elif trail[-1:] != [place]:
            trail.append(place)
    assert len(trail) == 2  # the centre, and the one walk of the second round


def test_a_simulated_bag_reads_back_as_the_twins_physics_and_noise(tmp_path):
    assert run(["simulate", "-o", str(tmp_path / "bag"), "--poses", "200"]) == 0
    recording, scene = read_recording(tmp_path / "bag"), Scene.from_rig(RIG)
    assert (len(recording), recording.episodes.max(), recording.rejects) == (200, 19, {})
    assert recording.simulated
    assert np.std(recording.fields - scene.reading(recording.poses)) < 0.2e-6
    np.testing.assert_allclose(recording.background, scene.reading(None), atol=0.15e-6)
    assert recording.noise.mean(axis=0) == pytest.approx(RIG.twin.noise, rel=0.05)


def test_the_seed_alone_decides_what_is_simulated(tmp_path):
    for name, seed in ("a", "1"), ("b", "1"), ("c", "2"):
        assert run(["simulate", "-o", str(tmp_path / name), "--poses", "9", "--seed", seed]) == 0
    a, b, c = ((tmp_path / name / "magservo.mcap").read_bytes() for name in "abc")
    assert a == b != c
