import io

import numpy as np
import pytest

from magservo_cli.main import run
from magservo_core import envelope, poses
from magservo_core.rig import load_rig
from magservo_core.twin_link import TwinLink
from magservo_sim.devices import TwinDevices

POSE = ["--pose", "0.4", "-0.1", "0.3", "1", "0", "0", "0"]
SIZES = ["--height", "100", "--radius", "30"]


def test_a_real_rig_is_set_around_the_arms_pose_after_two_questions(
    twin_rig, tmp_path, monkeypatch
):
    monkeypatch.setattr("sys.stdin", io.StringIO("90\n25\n"))
    emulated = twin_rig.replace(name=f"rig_test_{abs(hash(tmp_path))}")
    with TwinDevices(emulated, np.random.default_rng(0)):
        link = TwinLink(emulated)
        address = ["--address", "127.0.0.1", "--arm-port", str(link.arm_endpoint()[0])]
        assert run(["rig", str(tmp_path / "2nd bench.yaml"), *address]) == 0
        assert link.requests() == []
        present = link.true_pose()
    rig = load_rig(tmp_path / "2nd bench.yaml")
    assert (rig.name, rig.simulated, envelope.missing(rig)) == ("rig_2nd_bench", False, [])
    assert poses.between(np.array(rig.workspace.centre), present) == pytest.approx(0, abs=1e-3)
    assert (rig.board.surface, rig.tool.radius) == pytest.approx((present[2] - 0.09, 0.025))
    assert "work_frame" in rig.arm.model_fields_set


def test_any_other_arm_gets_the_topics_back_end_and_its_file_is_kept(tmp_path):
    command = ["rig", str(tmp_path / "lab.yaml"), *POSE, *SIZES]
    assert run(command) == 0
    assert run([*command, "--rows", "5"]) == 1
    rig = load_rig(tmp_path / "lab.yaml")
    assert (rig.arm.driver, rig.workspace.centre[1], rig.board.rows) == ("topics", -0.1, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (SIZES, "Give one of --address"),
        ([*POSE, "--height", "0.1", "--radius", "30"], "mm above the board"),
        ([*POSE, "--height", "100", "--radius", "0.03"], "from 1 to 500 mm"),
        ([*POSE, *SIZES, "--pitch", "0.06"], "from 1 to 500 mm"),
        (["--pose", "400", *POSE[2:], *SIZES], "looks like mm"),
    ],
)
def test_a_missing_arm_or_a_wrong_unit_writes_nothing(tmp_path, capsys, options, message):
    assert run(["rig", str(tmp_path / "lab.yaml"), *options]) == 1
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
