"""The tutorial's own commands, in order, on the twin's live graph at a small size."""

import csv
import os
import re
import shlex
from contextlib import ExitStack
from pathlib import Path

import pytest

from magservo_cli.main import run
from magservo_core.processes import ros_is_installed, running
from magservo_core.rig import update_rig

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
COMMANDS = [
    shlex.split(line)[1:]
    for block in re.findall(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL)
    for line in block.splitlines()
]
# A later option overrides an earlier one.
SMALLER = {
    "doctor": "--seconds 1",
    "background": "--frames 100",
    "collect": "--poses 60",
    "train": "--effort 0.1",
    "teach coil": "--scale 0.1",
    "evaluate": "--scale 0.1 --starts 2",
}
QUICKER = {
    "board": {"rate": 50},
    "arm": {"speed": 0.25, "settle": 0.01, "park": [[0.25, 0.25, 0.3, 0, 1, 0, 0]]},
    "workspace": {"reach": [0.02, 0.02, 0.01], "tilt": [0.15, 0.15, 0.15]},
    "servo": {"refine_frames": 20},
}


@pytest.mark.skipif(not ros_is_installed(), reason="needs ROS 2 and magservo_msgs; use ./run test")
def test_the_tutorial_leads_from_nothing_to_a_report(tmp_path, monkeypatch):
    from magservo_control.ros.robot import connect

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))
    rig = tmp_path / "lab.yaml"
    with ExitStack() as second_terminal:
        for command in COMMANDS:
            if command[0] == "up":
                second_terminal.enter_context(running(rig))
                with connect(rig, timeout=60):
                    continue
            smaller = SMALLER.get(command[0]) or SMALLER.get(" ".join(command[:2]), "")
            assert run([*command, *smaller.split()]) == 0, command
            if command[0] == "rig":
                update_rig(rig, QUICKER)

    (report,) = tmp_path.glob("lab.magservo/runs/*-evaluate/report")
    trials = list(csv.DictReader((report / "trials.csv").read_text(encoding="utf-8").splitlines()))
    assert [trial["trial"] for trial in trials] == ["start 1", "start 2", "spiral", "raster"]
    assert all(float(trial["position_mm"]) < 0.5 for trial in trials)
    assert {"reach.pdf", "spiral.pdf", "raster.pdf"} < {path.name for path in report.iterdir()}
