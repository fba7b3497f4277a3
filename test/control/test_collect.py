import numpy as np
import pytest

from magservo_control.workflows.collect import MAX_LOAD, SATURATION, collect
from magservo_core.data import read_recording
from magservo_core.errors import DeviceError, InputError, RefusedError
from magservo_sim.faults import Faults
from magservo_sim.robot import TwinRobot


class WatchedRobot(TwinRobot):
    """Notes the strongest field that any move led to, and can refuse moves as a guard does."""

    strongest = 0.0
    refuses = staticmethod(lambda pose: False)

    def go_to(self, pose):
        if self.refuses(pose):
            raise RefusedError("Not there.")
        super().go_to(pose)
        reading = self.world.scene.reading(self.world.true_pose)
        self.strongest = max(self.strongest, np.abs(reading).max())


def robot_on(rig):
    robot = WatchedRobot(rig, np.random.default_rng(0))
    return robot, robot.world.scene.reading(None)


def test_the_bag_holds_as_many_true_poses_as_were_asked_for(twin_rig, tmp_path):
    robot, background = robot_on(twin_rig)
    shown = []
    collect(robot, tmp_path / "bag", 95, background, progress=lambda *counts: shown.append(counts))
    recording = read_recording(tmp_path / "bag")
    assert (len(recording), len(set(recording.episodes)), shown[-1]) == (95, 10, (95, 95))
    assert np.std(recording.fields - robot.world.scene.reading(recording.poses)) < 0.2e-6
    np.testing.assert_array_equal(recording.background, background)
    np.testing.assert_array_equal(recording.tool_frame, robot.tool_frame())


def test_an_interrupted_sitting_loses_nothing_and_resumes_in_other_places(twin_rig, tmp_path):
    def interrupt(done, due):
        if done == 25:
            raise KeyboardInterrupt

    robot, background = robot_on(twin_rig)
    with pytest.raises(KeyboardInterrupt):
        collect(robot, tmp_path / "bag", 60, background, progress=interrupt)
    assert len(read_recording(tmp_path / "bag")) == 25
    with pytest.raises(InputError, match="--resume"):
        collect(robot, tmp_path / "bag", 60, background)

    assert collect(robot, tmp_path / "bag", 60, background, resume=True).poses == 60
    places = read_recording(tmp_path / "bag").poses[:, :3]
    assert len(places) == 60
    assert np.linalg.norm(places[:25, None] - places[25:], axis=-1).min() > 0.5e-3


def test_the_tool_turns_back_before_any_chip_saturates(twin_rig, tmp_path):
    full_scale = 3e-4  # the lower part of the workspace is beyond it
    robot, background = robot_on(twin_rig.replace(board=twin_rig.board.replace(full_scale=3e-4)))
    result = collect(robot, tmp_path / "bag", 150, background)
    assert result.poses == 150
    assert result.cut_short[SATURATION] > 0
    assert MAX_LOAD * full_scale < robot.strongest < full_scale
    assert np.abs(read_recording(tmp_path / "bag").fields).max() < MAX_LOAD * full_scale


def test_places_that_the_guard_refuses_are_left_out(twin_rig, tmp_path):
    robot, background = robot_on(twin_rig)
    robot.refuses = lambda pose: pose[1] > 0.02
    result = collect(robot, tmp_path / "bag", 100, background)
    assert (result.poses, list(result.cut_short)) == (100, ["Not there."])
    assert read_recording(tmp_path / "bag").poses[:, 1].max() < 0.0201


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (lambda robot: setattr(robot, "faults", Faults(tool_away=True)), DeviceError),
        (lambda robot: setattr(robot, "faults", Faults(arm="collide")), DeviceError),
        (lambda robot: setattr(robot, "refuses", lambda pose: True), RefusedError),
    ],
    ids=["magnet lost", "collision", "arm stopped"],
)
def test_a_fault_ends_the_sitting_with_only_sound_poses_in_the_bag(
    twin_rig, tmp_path, fault, error
):
    robot, background = robot_on(twin_rig)
    with pytest.raises(error):
        collect(
            robot, tmp_path / "bag", 50, background, progress=lambda n, _: n == 7 and fault(robot)
        )
    assert len(read_recording(tmp_path / "bag")) == 7


def test_a_sitting_that_cannot_start_leaves_the_bag_that_it_would_replace(twin_rig, tmp_path):
    robot, background = robot_on(twin_rig)
    collect(robot, tmp_path / "bag", 5, background)
    robot.park()
    with pytest.raises(DeviceError, match="sees no magnet"):
        collect(robot, tmp_path / "bag", 9, background, overwrite=True)
    assert len(read_recording(tmp_path / "bag")) == 5
