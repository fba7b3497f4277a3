"""The PermaTracks example and the benchmarks of the prior."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

from magservo_bench import measured, prior
from magservo_bench.rigs import one_magnet_rig
from magservo_bench.trials import Trial
from magservo_cli.main import run
from magservo_core import poses
from magservo_core.arrays import DEG, MM
from magservo_core.data import read_recording
from magservo_core.rig import load_rig
from magservo_model.training import TrainSettings
from magservo_model.training import prior as training
from magservo_physics.fitting import fit_recording

EXAMPLES = Path(__file__).parents[2] / "examples"
GRID = EXAMPLES.parents[1] / "shared/data/permatracks/grid.csv"
convert = runpy.run_path(str(EXAMPLES / "permatracks_table.py"))["convert"]


@pytest.fixture
def grid(tmp_path):
    if not GRID.exists():
        pytest.skip("the PermaTracks measurements are not beside the checkout")
    convert(GRID, tmp_path / "table.csv")
    return read_recording([tmp_path / "table.csv"])


def test_the_example_turns_an_axis_into_a_pose_and_overwrites_nothing(tmp_path):
    source, table = tmp_path / "source.csv", tmp_path / "table.csv"
    source.write_text(
        "x7,y7,z7,mag_x0,mag_y0,mag_z0,mag_mx0,mag_my0,mag_mz0\n"
        "1e-5,2e-5,3e-5,0.01,0.02,0.1,0,0,1\n"
        "4e-5,5e-5,6e-5,0.04,0.02,0.1,0,-0.6,0.8\n"
    )
    convert(source, table)
    recording = read_recording([table])
    assert recording.fields[1, 0] == pytest.approx([4e-5, 5e-5, 6e-5])
    assert recording.poses[1, :3] == pytest.approx([0.04, 0.02, 0.1])
    assert poses.orientation(recording.poses[1]).apply([0, 0, 1]) == pytest.approx([0, -0.6, 0.8])
    with pytest.raises(FileExistsError):
        convert(source, table)


def test_the_fit_finds_the_measured_magnet(grid):
    fit = fit_recording(grid, load_rig(EXAMPLES / "permatracks.yaml"), np.random.default_rng(0))
    place, moment = fit.geometry.magnets.reshape(2, 3)
    assert fit.explained
    assert np.linalg.norm(moment) == pytest.approx(0.263, rel=0.02)
    assert place == pytest.approx([0, 0, -8 * MM], abs=2 * MM)


def test_the_command_cross_validates_and_marks_what_was_measured(grid, monkeypatch, tmp_path):
    monkeypatch.setattr(training, "SYNTHETIC_POSES", 1000)
    monkeypatch.setattr(measured, "MAX_SCORED", 15)
    monkeypatch.setattr(measured, "_closed_loop", lambda *_: {"skipped": {"trials": 0}})
    options = ["--rig", EXAMPLES / "permatracks.yaml", "--json", tmp_path / "out.json"]
    options += ["--folds", 2, "--effort", 0.002]
    assert run(["bench", "measured", *map(str, [tmp_path / "table.csv", *options])]) == 0
    results = json.loads((tmp_path / "out.json").read_text())
    assert results["measured"] == ["Held-out 30 mm moves, and masked chips"]
    table = results["tables"][results["measured"][0]]
    assert list(table) == [measured.FREE, measured.PRIOR, measured.DIPOLE, measured.HELD]
    assert table[measured.DIPOLE]["mean mm"] < 2
    assert table[measured.DIPOLE]["masked chip, RMS µT"] < 0.7


def test_one_magnet_is_scored_without_its_spin():
    rig = one_magnet_rig()
    (magnet,) = rig.twin.magnets
    goal = np.array(rig.workspace.centre)
    spin = 10 * DEG * np.array(magnet.moment) / np.linalg.norm(magnet.moment)
    spun = poses.compose(goal, np.concatenate([magnet.position, spin]))
    end = poses.compose(spun, np.concatenate([np.negative(magnet.position), np.zeros(3)]))
    end[0] += 0.3 * MM
    last = type("Last", (), {"reached": True})
    row = prior.summarise_on(rig, [Trial(goal[None], end[None], None, None, 0, last)])
    assert (row["mean mm"], row["mean °"]) == pytest.approx((0.3, 0), abs=1e-6)


def test_models_are_compared_with_the_one_trained_on_many_poses(twin_model, twin_rig):
    study = prior.Study([0], TrainSettings(), lambda what: None)
    row = study.compare({prior.WITHOUT: twin_model}, twin_rig)[prior.WITHOUT]
    assert (row["reached"], row["ratio mm"]) == (12, 1)
    assert 0.1 < row["fresh moves, mm"] < 1
