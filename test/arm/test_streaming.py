import numpy as np
import pytest

from magservo_arm.commands import Kind, Outcome
from magservo_core import poses
from magservo_core.arrays import MM

PERIOD = 0.05
FULL_LEAD = np.array([3, 3, 0, 0, 0, 0]) * MM


def stream(bench, increment, frames=1):
    for _ in range(frames):
        bench.submit(Kind.STREAM, pose=poses.compose(bench.readings[-1].pose, increment))
        bench.wait(PERIOD)


def test_the_arm_follows_a_stream_with_the_rigs_lag(bench):
    start, speed, behind = bench.world.true_pose, 14 * MM, []
    for tick in range(100):
        pose = poses.compose(start, np.array([speed * tick * 0.01, 0, 0, 0, 0, 0]))
        behind.append(poses.between(bench.world.true_pose, pose)[0])
        bench.submit(Kind.STREAM, pose=pose)
        bench.wait(0.01)
    assert np.mean(behind[50:]) / speed == pytest.approx(bench.rig.arm.lag, abs=0.015)
    assert not bench.results


@pytest.mark.parametrize("turn", [0.0, 0.05])
def test_when_commands_stop_a_stop_follows_within_150_ms_and_3_mm(bench, turn):
    lead = FULL_LEAD + np.array([0, 0, 0, 0, 0, turn])
    stream(bench, lead, frames=8)
    last, place = bench.now, bench.world.true_pose
    stream(bench, lead)
    bench.wait(1.0)
    assert bench.sent("set_arm_stop")[0][0] - last < 0.15
    assert 1 * MM < np.linalg.norm(bench.world.true_pose[:3] - place[:3]) < 3 * MM
    assert bench.results[-1].outcome is Outcome.FAILED
    assert "arm.stream_timeout" in bench.driver.state.fault


def test_when_the_driver_itself_dies_the_tool_travels_under_3_mm(bench):
    stream(bench, FULL_LEAD, frames=10)
    bench.submit(Kind.STREAM, pose=poses.compose(bench.readings[-1].pose, FULL_LEAD))
    bench.tick()
    place = bench.world.true_pose
    bench.controller.advance(bench.now + 10)
    assert 1 * MM < np.linalg.norm(bench.world.true_pose[:3] - place[:3]) < 3 * MM


def test_a_halt_ends_a_stream_without_a_fault(bench):
    stream(bench, FULL_LEAD, frames=3)
    bench.submit(Kind.HALT)
    bench.wait(0.5)
    assert not bench.results
    assert bench.step(1).outcome is Outcome.DONE


def test_a_real_arm_streams_only_if_its_rig_opts_in(make_bench, real_rig):
    for streaming in (False, True):
        bench = make_bench(real_rig, streaming=streaming)
        bench.driver.enable(True, bench.now)
        stream(bench, FULL_LEAD)
        assert bool(bench.sent("movep_follow")) == streaming
        assert any("arm.streaming" in result.reason for result in bench.results) != streaming


def test_a_stream_that_jumps_is_refused(bench):
    stream(bench, 3 * FULL_LEAD)
    assert "too fast" in bench.results[-1].reason
    assert not bench.sent("move")


def test_a_stream_cannot_leave_the_workspace(bench):
    for _ in range(30):
        stream(bench, np.array([0, 0, 2.5 * MM, 0, 0, 0]))
        assert bench.rig.workspace.contains(bench.world.true_pose)
    assert "outside the workspace" in bench.results[0].reason


def test_a_collision_ends_a_stream_and_is_not_wiped_by_the_next_pose(bench):
    stream(bench, FULL_LEAD, frames=3)
    bench.inject(arm="collide")
    stream(bench, FULL_LEAD)
    bench.inject(arm=None)
    stream(bench, FULL_LEAD, frames=3)
    assert "collision" in bench.driver.state.fault
    assert len(bench.sent("movep_follow")) == 4


@pytest.mark.parametrize("fault", ["stall", "mute"])
def test_an_arm_that_does_not_follow_a_stream_is_a_fault(bench, fault):
    stream(bench, FULL_LEAD, frames=3)
    bench.inject(arm=fault)
    stream(bench, FULL_LEAD, frames=30)
    assert bench.driver.state.fault
    assert bench.sent("set_arm_stop")


def test_motion_from_elsewhere_during_a_stream_latches_a_stop(bench):
    stream(bench, np.zeros(6), frames=3)
    bench.inject(arm="refuse")  # the other program has the arm
    bench.controller.nudge(np.array([0, 0, 20 * MM, 0, 0, 0]), bench.now)
    stream(bench, np.zeros(6), frames=6)
    assert "left its path" in bench.driver.state.fault
