"""`magservo doctor`, on a pseudo-terminal and on the twin."""

import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from magservo_cli.main import run
from magservo_core.rig import TWIN_RIG, Board, load_rig
from magservo_sensor.wire import encode
from magservo_sim.devices import TwinDevices
from magservo_sim.faults import Faults

SHORT_RIG = "board: {rows: 4, cols: 4, pitch: 0.06, format: csv, unit: gauss}\ntool: {magnets: 2}\n"
REAL_RIG = """
board: {surface: 0.1}
tool: {radius: 0.03}
arm: {address: 127.0.0.1}
workspace: {centre: [0.3, 0, 0.2, 0, 1, 0, 0]}
"""


@pytest.fixture
def rig(tmp_path):
    path = tmp_path / "lab.yaml"
    path.write_text(SHORT_RIG)
    return path


def doctor(rig, *options):
    report = rig.with_name("report.json")
    code = run(["doctor", "--rig", str(rig), "--json", str(report), "--seconds", "1", *options])
    return code, json.loads(report.read_text())


def test_a_healthy_board_passes_where_ros_and_torch_are_absent(rig, cable, noisy):
    cable.keep_sending(lambda: encode(Board(), noisy()))
    script = "import sys; sys.modules.update(rclpy=None, torch=None); import magservo_cli.main as m"
    report = rig.with_name("report.json")
    options = ["--rig", rig, "--port", cable.path, "--json", report, "--seconds", "1"]
    subprocess.run([sys.executable, "-c", f"{script}; m.main()", "doctor", *options], check=True)
    found = json.loads(report.read_text())
    assert found["healthy"]
    assert not found["installation"]["ros"]
    assert [chip["state"] for chip in found["board"]["chips"]] == ["ok"] * 16


def test_a_dead_chip_fails_the_check_and_shows_in_the_grid(rig, cable, noisy, capsys):
    cable.keep_sending(lambda: encode(Board(), noisy() * (np.arange(16) != 9)[:, None]))
    code, report = doctor(rig, "--port", str(cable.path))
    assert (code, report["healthy"]) == (1, False)
    assert "chip 9 zero" in report["problems"][0]
    assert "│ 9 zero" in capsys.readouterr().out


def test_another_format_is_shown_raw_and_named(rig, cable, noisy, capsys):
    cable.keep_sending(lambda: encode(Board(format="justfloat"), noisy()))
    code, report = doctor(rig, "--port", str(cable.path))
    assert code == 1
    assert "format: justfloat" in report["problems"][0]
    assert report["board"]["raw"][:47] in capsys.readouterr().out
    assert "00 00 80 7f" in report["board"]["raw"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [([], "board.port"), (["--port", "no-such-tty"], "does not exist"), (["--move"], "workspace")],
)
def test_what_stops_the_check_is_reported_too(rig, options, cause):
    code, report = doctor(rig, *options)
    assert code == 1
    assert cause in report["problems"][0]


def test_an_earlier_report_is_kept_without_force(rig, capsys):
    assert run(["doctor", "--json", str(rig)]) == 1
    assert "--force" in capsys.readouterr().err
    assert rig.read_text() == SHORT_RIG


def test_a_real_arm_is_not_touched_without_a_yes(rig, monkeypatch, capsys):
    rig.write_text(REAL_RIG)
    monkeypatch.setattr("magservo_arm.connection.connect", pytest.fail)
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
    assert run(["doctor", "--rig", str(rig), "--move"]) == 1
    out, err = capsys.readouterr()
    assert "will move 1 mm" in out
    assert "Aborted" in err


def test_the_arm_check_saves_a_late_boards_delay_and_a_ringing_fixtures_settling(rig):
    text = TWIN_RIG.read_text().replace("name: twin", f"name: doctor{os.getpid()}  # keep me")
    rig.write_text(text)
    faults = Faults(delay=0.2, ringing=0.001)
    with TwinDevices(load_rig(rig), np.random.default_rng(0), faults) as twin:
        start = twin.link.true_pose()
        code, report = doctor(rig, "--move", "--pause", "1.2")
        assert np.linalg.norm(twin.link.true_pose()[:3] - start[:3]) < 0.5e-3
    assert (code, report["problems"]) == (0, [])
    assert len(report["arm"]["moves"]) == 12
    saved = load_rig(rig)
    assert saved.board.delay == pytest.approx(0.2, abs=0.05)
    assert 0.3 <= saved.arm.settle <= 1.2  # the swing falls by e every 0.15 s
    assert "# keep me" in rig.read_text()
