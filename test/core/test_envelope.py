import numpy as np
import pytest

from magservo_core import envelope, poses
from magservo_core.arrays import DEG, MM
from magservo_core.errors import InputError
from magservo_core.rig import Arm, load_rig

RIG = load_rig()
UNITS = poses.per_axis(MM, DEG)


def amounts(values):
    return np.pad(np.array(values, float), (0, 6 - len(values))) * UNITS


def refusal(offset, step, rig=RIG):
    """Both in millimetres and degrees. The tool points down: its x and z oppose the arm's."""
    return envelope.refusal(rig, rig.workspace.pose_at(amounts(offset)), amounts(step))


def test_the_largest_step_on_every_axis_at_once_is_allowed():
    assert refusal([], [3, -3, 3, -3, 3, -3]) is None


@pytest.mark.parametrize(
    ("offset", "step", "words"),
    [
        ([], [0, 3.01], "3.01 mm in y is over the limit of 3 mm (arm.max_step)"),
        ([], [0, 0, 0, 0, 0, -4], "4° in rz is over the limit of 3° (arm.max_turn)"),
        ([], [np.nan], "not finite"),
        ([], [0, 0, 0, np.inf], "not finite"),
        ([0, 59], [0, 2], "end 1 mm outside the workspace in y"),
        ([0, 0, -24], [0, 0, 3], "end 2 mm outside the workspace in z"),
        ([0, 0, 0, 19], [0, 0, 0, 2], "end 1° outside the workspace in rx"),
        ([0, 62], [0, -3], "is 2 mm outside the workspace in y"),
    ],
)
def test_a_refusal_names_the_axis_and_the_amount(offset, step, words):
    assert words in refusal(offset, step)


def test_a_tool_that_landed_just_past_the_edge_can_come_back_or_hold_still():
    assert refusal([0, 60.1], [0, -1]) is None
    assert refusal([0, 60.1], []) is None
    assert refusal([0, 60.1], [0, 0.1]) is not None


def test_the_tools_envelope_keeps_clear_of_the_board_even_inside_the_workspace():
    bulky = RIG.replace(tool={"radius": 0.06})
    assert refusal([0, 0, -7], [0, 0, 2], bulky) is None
    assert "1 mm too near the board's surface" in refusal([0, 0, -9], [0, 0, 2], bulky)


def test_a_real_rig_allows_no_step_until_it_is_complete():
    bare = RIG.replace(twin=None, board={}, tool={})
    assert "lacks board.surface, tool.radius" in refusal([], [1], bare)
    assert refusal([], [1], bare.replace(twin=RIG.twin)) is None


def test_an_arm_has_no_default_address_and_its_poses_are_checked():
    assert Arm().address is None
    with pytest.raises(InputError, match=r"park\.0.*unit quaternion"):
        Arm.parse({"park": [[0.3, 0, 0.2, 3.14, 0, 3.14, 0]]})


def test_a_quaternion_that_a_table_may_hold_is_too_rough_to_move_to(twin_rig):
    centre = np.array(twin_rig.workspace.centre)
    assert envelope.end_refusal(twin_rig, centre * [1, 1, 1, *[1.005] * 4]) is None
    assert "unit quaternion" in envelope.end_refusal(twin_rig, centre * [1, 1, 1, *[1.015] * 4])
