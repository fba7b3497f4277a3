from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from magservo_bench.trials import servo_contender, twelve_starts
from magservo_cli.main import run
from magservo_core import poses
from magservo_core.arrays import DEG, MM
from magservo_core.errors import InputError
from magservo_model import Model
from magservo_model.actions import name_directions, to_increment
from magservo_model.training import TrainSettings, train
from magservo_model.training.calibration import excited_directions
from magservo_model.training.transitions import find_transitions, hold_out
from magservo_sim.walks import record

TINY = TrainSettings(effort=0.005, width=16)


def grid(step, turn):
    """Three places on each of x, y, z and rx."""
    cells = np.stack(np.meshgrid(*[np.arange(3)] * 4), axis=-1).reshape(-1, 4)
    turns = Rotation.from_rotvec(np.outer(cells[:, 3], [turn, 0, 0]))
    return poses.make_pose(step * cells[:, :3], turns)


def test_transitions_stay_within_an_episode_and_hold_the_true_move(twin_rig):
    recording = record(twin_rig, 300, np.random.default_rng(0))
    pairs = find_transitions(recording.episodes, recording.poses)
    assert len(pairs) > 300
    np.testing.assert_array_equal(recording.episodes[pairs.start], recording.episodes[pairs.end])
    reached = poses.compose(recording.poses[pairs.start], to_increment(pairs.actions))
    assert np.abs(poses.between(reached, recording.poses[pairs.end])).max() < 1e-6


@pytest.mark.parametrize(
    ("step", "turn"), [(30 * MM, 30 * DEG), (5 * MM, 20 * DEG), (25 * MM, 5 * DEG)]
)
def test_a_shuffled_grid_shows_which_axes_move(step, turn):
    tool = np.random.default_rng(0).permutation(grid(step, turn))
    pairs = find_transitions(np.zeros(len(tool), dtype=int), tool)
    assert sorted(name_directions(excited_directions(pairs.actions))) == ["rx", "x", "y", "z"]


def test_validation_takes_whole_episodes():
    episodes = np.arange(1000) // 10
    held_out = hold_out(episodes, np.random.default_rng(0))
    assert 50 <= held_out.sum() <= 150
    assert not set(episodes[held_out]) & set(episodes[~held_out])


def test_the_same_seed_gives_the_same_model(twin_rig):
    recording = record(twin_rig, 200, np.random.default_rng(0))
    first, again, other = (train(recording, TINY.replace(seed=s))[0].id for s in (1, 1, 2))
    assert first == again != other


def test_data_that_cannot_teach_anything_is_refused(twin_rig):
    recording = record(twin_rig, 200, np.random.default_rng(0))
    for cause, bad in {
        "but got 20": recording.select(np.arange(20)),
        "too few transitions": replace(recording, episodes=np.arange(200)),
        "never change": replace(recording, fields=np.zeros_like(recording.fields)),
        "mostly invalid": replace(recording, fields=recording.fields * np.nan),
    }.items():
        with pytest.raises(InputError, match=cause):
            train(bad, TINY)
    with pytest.raises(InputError, match=r"board\.rows"):
        train(recording, TINY, board=twin_rig.board.replace(rows=3))


def test_a_chip_that_never_worked_does_not_stop_training(twin_rig):
    recording = record(twin_rig, 300, np.random.default_rng(0))
    recording.fields[:, 3] = np.nan
    model, verdict = train(recording, TINY)
    assert np.isfinite(model.noise).all()
    assert np.isfinite(verdict.error).all()


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has CUDA")
def test_asking_for_cuda_without_it_says_so(twin_rig):
    with pytest.raises(InputError, match="no CUDA device"):
        train(record(twin_rig, 100, np.random.default_rng(0)), TINY.replace(device="cuda"))


def test_a_small_training_from_nothing_gives_a_model_that_reaches(twin_rig, tmp_path, capsys):
    table, path = str(tmp_path / "walk.csv"), str(tmp_path / "model.npz")
    assert run(["simulate", "-o", table, "--poses", "3000"]) == 0
    assert run(["train", table, "-o", path, "--effort", "0.15"]) == 0
    assert "Verdict: good" in capsys.readouterr().out
    trials = twelve_starts(servo_contender(Model.load(path), twin_rig), twin_rig, seed=1)
    assert all(trial.last.reached for trial in trials)
    assert np.all(np.mean([trial.error for trial in trials], axis=0) < [0.12 * MM, 0.2 * DEG])
    assert run(["train", table, "-o", path]) == 1
    assert "already exists" in capsys.readouterr().err


def test_with_one_magnet_its_spin_is_named_and_held(twin_rig):
    upright = twin_rig.twin.magnets[0].replace(position=(0.01, 0, 0), moment=(0, 0, 0.775))
    rig = twin_rig.replace(twin=twin_rig.twin.replace(magnets=(upright,)))
    model, verdict = train(record(rig, 3000, np.random.default_rng(0)), TrainSettings(effort=0.15))
    assert (verdict.unobservable, verdict.unexcited) == (("rz",), ())
    for trial in twelve_starts(servo_contender(model, rig), rig, seed=1):
        assert trial.last.reached
        assert "rz" in trial.last.status
        assert trial.error[0] < 0.4 * MM
        assert abs(poses.between(trial.path[0], trial.path[-1])[5]) < 0.5 * DEG
