"""The paper's protocol on the twin in-process, saved, then scored and reported from the disk."""

import csv
import json
import shutil

import numpy as np
import pytest

from magservo_bench.report.errors import path_errors, waypoint_errors
from magservo_bench.report.scores import score
from magservo_cli.main import run as magservo
from magservo_control.goal import Goal
from magservo_control.local import LocalRobot
from magservo_control.workflows.evaluate import plan_tasks, run_trials
from magservo_control.workflows.runs import Run
from magservo_control.workflows.teach import teach_path, teach_target
from magservo_core import tasks
from magservo_core.arrays import MM
from magservo_core.errors import DeviceError, RefusedError
from magservo_core.files import read_archive, write_archive
from magservo_core.store import Store
from magservo_sim.faults import Faults
from magservo_sim.robot import TwinRobot


class Lab:
    def __init__(self, model):
        self.store = Store()
        self.twin = TwinRobot(self.store.rig, np.random.default_rng(0))
        self.background = self.twin.world.scene.reading(None)
        self.robot = LocalRobot(self.twin, model, self.background, rng=np.random.default_rng(1))

    def evaluate(self, names, starts=3, on_step=None):
        planned = plan_tasks(self.store.rig, names, starts, scale=0.3)
        trials = [name for task in planned for name in task.starts]
        self.run = Run.start(self.store, "test", trials, {"profile": "default"}, "1.0")
        for task in planned:
            taught = teach_path(self.robot, task.path, self.background, task.frames)
            list(run_trials(self.robot, self.run, task, taught, self.background, on_step))
        return self.run.folder

    def scores(self):
        return score(Run.load(self.run.folder))


@pytest.fixture
def lab(twin_model):
    return Lab(twin_model)


@pytest.fixture(scope="module")
def saved(twin_model):
    return Lab(twin_model).evaluate(["reach", "spiral"])


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_the_protocol_is_the_papers_and_is_checked_before_anything_moves(twin_rig):
    planned = plan_tasks(twin_rig)
    assert [(task.name, len(task.starts)) for task in planned] == [
        ("target", 12),
        ("spiral", 1),
        ("raster", 1),
    ]
    with pytest.raises(RefusedError, match="smaller --scale"):
        plan_tasks(twin_rig, scale=1.5)


def test_a_run_is_saved_with_its_settings_and_scored_from_the_disk(saved, twin_model):
    scores = score(Run.load(saved))
    assert scores.all_reached
    assert (scores.manifest.model, scores.manifest.rig["name"]) == (twin_model.id, "twin")
    assert scores.manifest.servo["position_tolerance"] == 0.5 * MM
    reach, spiral = scores.rows
    assert (reach.completed, spiral.completed) == ("3 of 3 reached", "54 of 54 waypoints")
    assert 0 < reach.cells[3][0] < 0.3
    assert 0 < spiral.cells[3][0] < 0.3


def test_the_report_is_whole_self_contained_and_never_overwritten_by_accident(saved, tmp_path):
    command = ["report", str(saved), "-o", str(tmp_path)]
    assert magservo(command) == 0
    assert {path.name for path in tmp_path.glob("*.pdf")} == {
        "reach.pdf",
        "field.pdf",
        "spiral.pdf",
    }
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count(" src=") == page.count(' src="data:image/png') == 3
    assert "href" not in page
    assert "Simulated" in page

    position = np.mean([float(row["position_mm"]) for row in rows_of(tmp_path / "trials.csv")[:3]])
    assert f"${position:.3f} \\pm" in (tmp_path / "table.tex").read_text()
    assert f">{position:.3f} <" in page
    first = rows_of(tmp_path / "frames.csv")[0]
    assert float(first["error_x_mm"]) == pytest.approx(-7.5, abs=0.2)
    assert magservo(command) == 1


def test_a_trial_that_fails_stays_in_and_counts_and_the_next_one_runs(lab):
    def fail_the_first(record):
        first = not any(lab.run.folder.glob("trial-*"))
        lab.twin.faults = Faults(gain=10 if first and not record.step.done else 1)

    lab.evaluate(["reach"], starts=2, on_step=fail_the_first)
    scores = lab.scores()
    assert [each.trial.ending for each in scores.trials] == ["failed", "reached"]
    assert scores.rows[0].completed == "1 of 2 reached"
    assert scores.rows[0].cells[3][0] > 3


@pytest.mark.parametrize(
    ("upset", "error", "ending"),
    [
        (lambda lab: lab.robot.stop(), RefusedError, "cancelled"),
        (lambda lab: setattr(lab.twin, "faults", Faults(silent=True)), DeviceError, "failed"),
    ],
)
def test_a_cancel_or_a_fault_ends_the_run_and_the_report_lists_what_was_not_run(
    lab, tmp_path, upset, error, ending
):
    with pytest.raises(error):
        lab.evaluate(["reach", "raster"], on_step=lambda record: upset(lab))
    assert magservo(["report", "-o", str(tmp_path)]) == 0
    assert [row["ending"] for row in rows_of(tmp_path / "trials.csv")] == [ending] + 3 * ["not run"]


def test_ctrl_c_during_a_hold_keeps_its_frames(lab):
    def interrupt(record):
        if record.time > 8:
            raise KeyboardInterrupt

    taught = teach_target(lab.robot, lab.background)
    lab.run = Run.start(lab.store, "hold", ["dock"], {"profile": "default"}, "1.0")
    with pytest.raises(KeyboardInterrupt):
        lab.run.attempt(lab.robot, Goal(taught.targets, hold=True), taught, None, interrupt)
    (held,) = lab.scores().trials
    assert held.trial.ending == "cancelled"
    assert held.seconds > 8


def test_text_stays_text_in_the_page_the_spreadsheet_and_the_latex(saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "run")
    for path in sorted(folder.glob("trial-*"))[:-1]:
        path.unlink()
    header, arrays = read_archive(folder / "trial-004.npz", "trial", 1)
    header |= {"name": "../a_b%$", "status": "=1+<b>", "continuous": True}
    write_archive(folder / "trial-004.npz", "trial", 1, header, arrays, overwrite=True)
    assert magservo(["report", str(folder)]) == 0
    assert "=1+&lt;b&gt;" in (folder / "report" / "report.html").read_text(encoding="utf-8")
    assert rows_of(folder / "report" / "trials.csv")[0]["status"] == "'=1+<b>"
    assert r"../a\_b\%\$ &" in (folder / "report" / "table.tex").read_text()
    assert len(list(folder.glob("report/*.pdf"))) == 1


def test_a_run_of_a_later_format_is_refused_by_name(saved, tmp_path, capsys):
    manifest = json.loads((saved / "run.json").read_text(encoding="utf-8"))
    (tmp_path / "run.json").write_text(json.dumps(manifest | {"version": 2}))
    assert magservo(["report", str(tmp_path)]) == 1
    assert "version" in capsys.readouterr().err


def test_a_waypoint_is_scored_on_the_frame_that_passes_it(twin_rig):
    reference = tasks.raster(twin_rig.workspace.centre)[:4]
    executed = reference[[0, 0, 1, 1, 2]] + np.outer([9, 1, 9, 2, 3], MM * np.eye(7)[2])
    errors = waypoint_errors(reference, executed, np.array([0, 1, 1, 2, 2]))
    assert errors[:, 2] == pytest.approx([1 * MM, 2 * MM, 3 * MM])


def test_in_continuous_mode_only_the_distance_from_the_path_counts(twin_rig):
    reference = tasks.raster(twin_rig.workspace.centre)[:20]
    executed = reference[3:9] + MM * np.array([0.7, 0.3, 0, 0, 0, 0, 0])
    errors = path_errors(reference, executed, np.arange(6, 12))
    np.testing.assert_allclose(errors, np.tile([0, 0.3 * MM, 0, 0, 0, 0], (6, 1)), atol=1e-12)
