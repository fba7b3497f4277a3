"""Background, teaching and a new rig, on the twin in-process."""

from dataclasses import replace

import numpy as np
import pytest

from magservo_control.workflows.background import take_background
from magservo_control.workflows.new_rig import around, rehearsal
from magservo_control.workflows.teach import plan_path, teach_path, teach_target
from magservo_core import envelope, poses
from magservo_core.arrays import MICROTESLA, MM
from magservo_core.errors import DeviceError, InputError, RefusedError
from magservo_core.rig import Magnet, Rig
from magservo_sim.faults import Faults
from magservo_sim.robot import TwinRobot


@pytest.fixture
def robot(twin_rig):
    return TwinRobot(twin_rig, np.random.default_rng(0))


def put_magnet(robot, height):
    """A magnet like the tool's, left above the board."""
    stray = Magnet(position=(0.32, 0.01, 0.12 + height), moment=(0.4, 0, 0.66), mount="world")
    robot.world.scene = replace(robot.world.scene, magnets=(stray,))


def test_the_background_is_the_magnet_free_field_on_any_board(twin_rig):
    for seed in range(30):
        rig = twin_rig.replace(twin=twin_rig.twin.replace(seed=seed))
        robot = TwinRobot(rig, np.random.default_rng(seed))
        robot.park()
        truth = robot.world.scene.reading(None)
        np.testing.assert_allclose(take_background(robot), truth, atol=0.15 * MICROTESLA)


@pytest.mark.parametrize("offset", [(0, 0, 0), (0.05, -0.05, -0.025), (-0.03, 0.06, 0.025)])
def test_a_background_is_refused_while_the_tool_is_over_the_board(robot, twin_rig, offset):
    robot.go_to(twin_rig.workspace.pose_at(np.r_[offset, 0, 0, 0]))
    with pytest.raises(RefusedError, match="magservo park"):
        take_background(robot)


def test_an_earlier_background_shows_up_a_fainter_magnet(robot):
    robot.park()
    clean = take_background(robot)
    put_magnet(robot, 0.22)
    with pytest.raises(RefusedError, match="change since the last background"):
        take_background(robot, clean)


def test_a_background_that_was_accepted_with_a_magnet_in_it_can_be_replaced(robot):
    tainted = take_background(robot, accept=True)
    robot.park()
    truth = robot.world.scene.reading(None)
    np.testing.assert_allclose(take_background(robot, tainted), truth, atol=0.15 * MICROTESLA)


def test_a_background_can_be_retaken_after_the_chips_and_the_room_have_changed(robot):
    robot.park()
    before, scene = take_background(robot), robot.world.scene
    drift = np.random.default_rng(1).normal(0, 5 * MICROTESLA, (16, 3))
    robot.world.scene = replace(scene, offsets=scene.offsets + drift, ambient=scene.ambient * 1.2)
    after = take_background(robot, before)
    np.testing.assert_allclose(after, robot.world.scene.reading(None), atol=0.15 * MICROTESLA)


def test_a_dead_chip_is_left_out_of_the_background_and_a_dead_board_is_refused(robot):
    robot.park()
    robot.faults = Faults(not_finite=(3,))
    assert np.flatnonzero(np.isnan(take_background(robot)).any(axis=1)).tolist() == [3]
    robot.faults = Faults(not_finite=tuple(range(8)))
    with pytest.raises(DeviceError, match="no valid readings"):
        take_background(robot)


@pytest.mark.parametrize("workflow", [take_background, lambda robot: teach_target(robot, None)])
def test_frames_during_which_something_moved_are_refused(robot, workflow):
    robot.faults = Faults(breathing=3 * MM)
    with pytest.raises(RefusedError, match="Something moved"):
        workflow(robot)


def test_teaching_without_the_magnets_is_refused_before_anything_moves(robot, twin_rig):
    robot.faults, start = Faults(tool_away=True), robot.pose()
    with pytest.raises(DeviceError, match="sees no magnet"):
        teach_path(robot, plan_path(twin_rig, "spiral"), robot.world.scene.reading(None))
    np.testing.assert_array_equal(robot.pose(), start)


def test_a_csv_path_is_filled_in_and_taught_at_its_poses(robot, twin_rig, tmp_path):
    (tmp_path / "line.csv").write_text("x,y,z\n0.3,0,0.22\n0.31,0,0.22\n")
    taught = teach_path(robot, plan_path(twin_rig, str(tmp_path / "line.csv")), None)
    assert taught.poses[:, 0] == pytest.approx(np.linspace(0.3, 0.31, 6), abs=0.1 * MM)
    truth = robot.world.scene.reading(taught.poses)
    np.testing.assert_allclose(taught.frames.mean(axis=1), truth, atol=0.6 * MICROTESLA)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0.3,0,0.22\n0.3,0.1,0.22\n", "Pose 2 .* 40 mm outside the workspace in y"),
        ("0.25,0,0.22\n0.35,0,0.22\n" * 300, "over 20,000 waypoints"),
    ],
    ids=["outside", "too long"],
)
def test_an_unfit_path_is_refused_while_planning(twin_rig, tmp_path, rows, message):
    (tmp_path / "path.csv").write_text("x,y,z\n" + rows)
    with pytest.raises((RefusedError, InputError), match=message):
        plan_path(twin_rig, str(tmp_path / "path.csv"))


def test_a_scaled_path_keeps_its_waypoints_2_mm_apart(twin_rig):
    path = plan_path(twin_rig, "raster", scale=0.5)[:, :3]
    assert np.ptp(path[:, 1]) == pytest.approx(30 * MM)
    assert np.linalg.norm(np.diff(path, axis=0), axis=1) == pytest.approx(2 * MM, rel=0.05)


def test_a_new_rigs_workspace_keeps_the_tool_clear_of_the_board():
    draft, pose = Rig.parse({"tool": {"radius": 0.04}}), np.array([0.1, 0.4, -0.05, 1, 0, 0, 0])
    rig = around(draft, pose, height=80 * MM)
    assert not envelope.missing(rig)
    assert rig.board.surface == pytest.approx(-0.13)
    assert rig.workspace.reach == pytest.approx((0.06, 0.06, 0.01))
    with pytest.raises(InputError, match="from 75 to 500 mm"):
        around(draft, pose, height=70 * MM)


def test_a_rehearsal_rig_holds_the_tool_at_the_height_that_was_given():
    rig = rehearsal(Rig.parse({"tool": {"radius": 0.03, "magnets": 1}}), height=90 * MM)
    world = TwinRobot(rig, np.random.default_rng(0)).world
    assert poses.between(world.scene.board_pose, world.true_pose)[2] == pytest.approx(90 * MM)
    assert len(world.scene.magnets) == 1
