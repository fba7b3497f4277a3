import numpy as np
import pytest

from magservo_core import poses
from magservo_core.arrays import MICROTESLA, MM
from magservo_core.errors import DeviceError, InputError, RefusedError
from magservo_core.rig import load_rig
from magservo_sim.faults import Faults
from magservo_sim.robot import TwinRobot

RIG = load_rig()
STEP = np.array([2 * MM, 0, 0, 0, 0, 0])
NOISE = 3 * MICROTESLA  # more than two frames ever differ by


@pytest.fixture
def robot():
    return TwinRobot(RIG, np.random.default_rng(0))


def test_a_step_lands_a_little_off_and_takes_simulated_time(robot):
    start = robot.pose()
    moved = robot.step(STEP)
    assert 0 < np.abs(moved - STEP)[:3].max() < 0.1 * MM
    assert moved == pytest.approx(poses.between(start, robot.pose()))
    assert robot.now() > 2 * MM / RIG.arm.speed + RIG.arm.settle
    before = robot.now()
    assert robot.frames(10).shape == (10, 16, 3)
    assert robot.now() - before == pytest.approx(0.5)


def test_the_guard_refuses_before_anything_moves(robot):
    start = robot.world.true_pose
    for move, argument in [
        (robot.step, 2 * STEP),
        (robot.stream, 2 * STEP),
        (robot.go_to, poses.compose(start, 40 * STEP)),
    ]:
        with pytest.raises(RefusedError):
            move(argument)
    assert robot.world.true_pose is start


def test_a_parked_tool_shows_the_background_until_it_comes_home(robot):
    background = robot.world.scene.reading(None)
    robot.park()
    assert np.abs(robot.frames(1) - background).max() < NOISE
    with pytest.raises(RefusedError, match="parked"):
        robot.step(STEP)
    robot.home()
    assert np.abs(robot.frames(1) - background).max() > 10 * NOISE


@pytest.mark.parametrize("periods", [0, 1, 2])
def test_streamed_frames_are_as_old_as_the_boards_delay(periods):
    rig = RIG.replace(board=RIG.board.replace(delay=periods / RIG.board.rate))
    robot = TwinRobot(rig, np.random.default_rng(0))
    frames, places = [], []
    for _ in range(8):
        robot.stream(STEP)
        frames.append(robot.next_frame())
        places.append(robot.world.true_pose)
    misfits = np.linalg.norm(robot.world.scene.reading(np.array(places)) - frames[-1], axis=(1, 2))
    assert np.argmin(misfits) == 7 - periods
    gained = np.linalg.norm(places[-1][:3] - places[-2][:3])
    assert gained == pytest.approx(2 * MM * (1 - np.exp(-1)), abs=0.05 * MM)


def test_chip_faults_touch_only_the_chips_named(robot):
    sound = robot.frames(1)[0]
    robot.faults = Faults(dead=(0,), stuck=(1,), not_finite=(2,), shifted=(3,), spiking=(4,))
    frames = robot.frames(40)
    errors = np.linalg.norm(frames - sound, axis=2) / MICROTESLA
    assert not frames[:, 0].any()
    assert not np.ptp(frames[:, 1], axis=0).any()
    assert np.isnan(frames[:, 2]).all()
    assert errors[:, 3] == pytest.approx(40, abs=3)
    assert 0.05 < np.mean(errors[:, 4] > 100) < 0.5
    assert errors[:, 5:].max() < 3


def test_board_faults_change_the_whole_frame(robot):
    def frames_with(**faults):
        robot.faults = Faults(**faults)
        return robot.frames(2)

    sound = robot.frames(1)[0]
    assert frames_with(reversed=True)[0] == pytest.approx(sound[::-1], abs=NOISE)
    assert frames_with(gain=10)[0] / 10 == pytest.approx(sound, abs=NOISE)
    assert not np.ptp(frames_with(frozen=True), axis=0).any()
    shift = np.mean(frames_with(uniform=(0, 5e-6, 0))[0] - sound, axis=0)
    assert shift == pytest.approx([0, 5e-6, 0], abs=0.5e-6)
    raised = frames_with(board_shift=(0, 0, 0.01, 0, 0, 0))[0]
    lowered = poses.compose(robot.world.true_pose, np.array([0, 0, 0.01, 0, 0, 0]))
    assert raised == pytest.approx(robot.world.scene.reading(lowered), abs=NOISE)


def test_failed_devices_and_chips_that_there_are_not_raise(robot):
    robot.faults = Faults(silent=True, arm="stall")
    with pytest.raises(DeviceError, match="stopped sending"):
        robot.frames(1)
    with pytest.raises(DeviceError, match="stall"):
        robot.step(STEP)
    robot.faults = Faults(dead=(16,))
    with pytest.raises(InputError, match="no chip 16"):
        robot.frames(1)
