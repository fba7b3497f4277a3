"""The driver's promises, each with its fault injected into the emulator."""

import numpy as np
import pytest

from magservo_arm.commands import Kind, Outcome
from magservo_arm.driver import LEASE
from magservo_core import poses
from magservo_core.arrays import MM
from magservo_core.errors import RefusedError

LONG_STEP = np.array([3 * MM, 0, 0, 0.05, 0, 0])


def assert_refused(result, words):
    assert result.outcome is Outcome.REFUSED
    assert words in result.reason


def start_moving(bench):
    bench.submit(Kind.STEP, increment=LONG_STEP)
    bench.wait(0.1)


def test_launching_sends_nothing_but_questions(make_bench, real_rig, twin_rig):
    for rig in (real_rig, twin_rig):
        bench = make_bench(rig)
        bench.wait(1.5)
        assert bench.sent("get_") == bench.requests
        assert bench.readings[-1].joints.shape == (7,)


def test_a_real_arm_moves_only_once_enabled(make_bench, real_rig):
    bench = make_bench(real_rig)
    assert_refused(bench.step(1), "magservo enable")
    assert not bench.sent("move")
    bench.driver.enable(True, bench.now)
    assert bench.step(1).outcome is Outcome.DONE


@pytest.mark.parametrize("setting", ["workspace", "board.surface", "tool.radius"])
def test_a_real_arm_cannot_be_enabled_without(make_bench, real_rig, setting):
    section, _, name = setting.partition(".")
    emptied = getattr(real_rig, section).replace(**{name: None}) if name else None
    bench = make_bench(real_rig.replace(**{section: emptied}))
    with pytest.raises(RefusedError, match=setting):
        bench.driver.enable(True, bench.now)
    assert_refused(bench.step(1), setting)


@pytest.mark.parametrize("frame", ["tool_frame", "work_frame"])
def test_a_controller_set_to_another_frame_than_the_rigs_is_refused(make_bench, real_rig, frame):
    bench = make_bench(real_rig, **{frame: (0, 0, 0.02, 0, 0, 0, 1)})
    with pytest.raises(RefusedError, match=f"arm.{frame}"):
        bench.driver.enable(True, bench.now)


def test_a_frame_that_changes_while_enabled_latches_a_stop(make_bench, real_rig):
    bench = make_bench(real_rig)
    bench.driver.enable(True, bench.now)
    longer = {"pose": [0, 0, 20_000, 0, 0, 0]}
    bench.rewrite = lambda message: [message | longer if "tool_name" in message else message]
    bench.until(lambda: "arm.tool_frame" in bench.driver.state.fault, limit=1.2)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("refuse", "refused the move"),
        ("unreachable", "out of reach"),
        ("stall", "stalled"),
        ("collide", "collision"),
        ("mute", "not answered"),
    ],
)
def test_an_arm_that_fails_is_stopped_and_nothing_is_resent(bench, fault, words):
    bench.inject(arm=fault)
    result = bench.step(3)
    assert result.outcome is Outcome.FAILED
    assert words in result.reason
    bench.inject(arm=None)
    bench.wait(1.0)
    assert_refused(bench.step(1), "magservo reset")
    bench.wait(0.1)
    assert len(bench.sent("move")) == 1
    assert bench.sent("set_arm_stop")


def test_an_arm_that_says_it_arrived_but_did_not_is_a_fault(bench):
    start_moving(bench)
    bench.controller.drive.brake(bench.now)
    bench.until(lambda: bench.results)
    assert "off its target" in bench.results[0].reason


@pytest.mark.parametrize("kind", [Kind.STEP, Kind.STREAM])
def test_a_collision_since_the_last_reading_is_not_wiped_by_the_next_move(bench, kind):
    bench.controller.collide(bench.now)
    step = np.array([2 * MM, 0, 0, 0, 0, 0])
    bench.submit(kind, increment=step, pose=poses.compose(bench.world.true_pose, step))
    bench.wait(0.1)
    assert "collision" in bench.driver.state.fault
    assert abs(bench.rig.workspace.offset(bench.world.true_pose)[0]) < 1 * MM


def test_a_dropped_link_fails_the_move_and_the_next_link_carries_a_stop(bench):
    start_moving(bench)
    bench.far.close()
    bench.wait(0.02)
    assert bench.results[-1].outcome is Outcome.FAILED
    assert not bench.states[-1].connected
    bench.plug()
    bench.wait(0.05)
    assert bench.sent("set_arm_stop")
    assert bench.states[-1].connected
    assert_refused(bench.step(1), "link to the arm was lost")
    assert len(bench.sent("move")) == 1


def test_a_reset_clears_a_collision_and_leaves_a_real_arm_disabled(make_bench, real_rig):
    bench = make_bench(real_rig, faults={"arm": "collide"})
    bench.driver.enable(True, bench.now)
    bench.step(3)
    bench.inject(arm=None)
    with pytest.raises(RefusedError, match="collision"):
        bench.driver.enable(True, bench.now)
    bench.driver.reset(bench.now)
    assert_refused(bench.step(1), "magservo enable")
    bench.driver.enable(True, bench.now)
    assert bench.step(1).outcome is Outcome.DONE


def test_an_error_that_outlasts_a_reset_latches_again_before_any_move(bench):
    def overheat(message):
        message.get("arm_state", {})["err"] = [0x5003]
        return [message]

    bench.rewrite = overheat
    bench.until(lambda: bench.driver.state.fault)
    bench.driver.reset(bench.now)
    assert "too hot" in bench.step(1).reason
    assert not bench.sent("move")


@pytest.mark.parametrize("generation", [3, 4])
def test_a_halt_from_anyone_stops_the_move_at_once_and_latches_nothing(make_bench, generation):
    bench = make_bench(faults={"generation": generation})
    start_moving(bench)
    asked = bench.now
    bench.submit(Kind.HALT, owner="someone else")
    assert bench.results[-1].outcome is Outcome.FAILED
    result = bench.step(0, 1)  # it waits for the arm to come to rest
    assert bench.sent("set_arm_stop")[0][0] == asked
    assert result.outcome is Outcome.DONE
    assert result.moved[:2] == pytest.approx([0, 1 * MM], abs=0.1 * MM)
    assert abs(bench.rig.workspace.offset(bench.world.true_pose)[0]) < 1.5 * MM


def test_a_stop_latches_and_drops_a_command_that_was_waiting(bench):
    start_moving(bench)
    bench.submit(Kind.HALT)
    bench.submit(Kind.STEP, increment=LONG_STEP)
    bench.driver.stop(bench.now)
    bench.wait(1.0)
    assert [result.outcome for result in bench.results] == [Outcome.FAILED] * 2
    assert_refused(bench.step(1), "stopped on request")
    assert len(bench.sent("move")) == 1


def test_a_stop_that_cannot_reach_the_arm_says_so(bench):
    bench.far.close()
    bench.tick()
    with pytest.raises(RefusedError, match="could not be sent"):
        bench.driver.stop(bench.now)


def test_closing_stops_an_enabled_arm_and_leaves_a_disabled_one_alone(make_bench, real_rig):
    for enabled in (True, False):
        bench = make_bench(real_rig)
        bench.driver.enable(enabled, bench.now)
        bench.driver.close(bench.now)
        bench.tick()
        assert bool(bench.sent("set_arm_stop")) == enabled


def test_motion_from_elsewhere_latches_a_stop(bench):
    bench.controller.nudge(np.array([0, 0, 20 * MM, 0, 0, 0]), bench.now)
    bench.wait(1.0)
    assert "moved from elsewhere" in bench.driver.state.fault
    assert abs(bench.rig.workspace.offset(bench.world.true_pose)[2]) < 5 * MM


def test_motion_from_elsewhere_during_a_step_latches_a_stop(bench):
    start_moving(bench)
    bench.controller.nudge(np.array([0, 20 * MM, 0, 0, 0, 0]), bench.now)
    bench.wait(1.0)
    assert "left its path" in bench.driver.state.fault
    assert abs(bench.rig.workspace.offset(bench.world.true_pose)[1]) < 8 * MM


def test_a_disabled_arm_may_be_moved_by_hand(bench):
    bench.place(poses.compose(bench.world.true_pose, np.array([20 * MM, 0, 0, 0, 0, 0])))
    assert bench.step(1).outcome is Outcome.DONE


def test_a_second_owner_is_refused_until_the_first_has_gone(bench):
    assert bench.ask(Kind.CLAIM, owner="first").outcome is Outcome.DONE
    assert_refused(bench.step(1, owner="second"), "in use by first")
    assert_refused(bench.step(1, owner=""), "name its owner")
    bench.wait(LEASE + 0.1)
    assert bench.step(1, owner="second").outcome is Outcome.DONE


def test_a_command_during_a_move_is_refused_and_not_queued(bench):
    start_moving(bench)
    assert_refused(bench.step(1), "still moving")
    bench.wait(1.0)
    assert len(bench.sent("move")) == 1


def test_a_refused_step_sends_nothing_and_latches_and_claims_nothing(bench):
    assert_refused(bench.step(3.1, owner="other"), "arm.max_step")
    assert_refused(bench.step(np.nan), "not finite")
    assert bench.step(1).outcome is Outcome.DONE
    assert len(bench.sent("move")) == 1


def test_a_step_is_answered_only_after_the_arm_has_settled(make_bench):
    bench = make_bench(settle=0.3)
    bench.step(1)
    assert bench.readings[-1].asked >= bench.controller.drive.rests_at + 0.3


def test_a_dry_run_checks_each_move_and_sends_none(make_bench):
    bench = make_bench(dry_run=True)
    result = bench.step(2)
    assert result.outcome is Outcome.DONE
    assert not result.moved.any()
    assert "[2.0, 0.0" in result.reason
    assert_refused(bench.step(4), "arm.max_step")
    away = poses.compose(result.pose, LONG_STEP)
    assert_refused(bench.ask(Kind.GO_TO, pose=away), "Dry run")
    bench.submit(Kind.STREAM, pose=away)
    bench.wait(0.5)
    assert not bench.sent("move")
