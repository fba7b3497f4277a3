"""The state machine, given events by hand."""

from dataclasses import replace

import numpy as np
import pytest

from magservo_control.commands import Claim, End, Halt, Move, Reply, Stream
from magservo_control.goal import Goal, StepRecord
from magservo_control.pairing import Arrivals
from magservo_control.session import ARM_PATIENCE, Session
from magservo_core.arrays import MM
from magservo_core.target import Target
from magservo_model import Observer


class Bench:
    """A session 20 mm from its target, on a rig with a 200 ms delay. The claim is at time 0."""

    def __init__(self, world, model, **options):
        self.world, self.observer = world, Observer(model)
        self.rig = world.rig.replace(board=world.rig.board.replace(delay=0.2))
        goal = Goal([Target(world.frames(20))], **options)
        world.step(np.array([20 * MM, 0, 0, 0, 0, 0]))
        self.session = Session(self.rig, model, goal)
        [self.claim] = self.session.start(0.0)

    def reply(self, command, now, problem=""):
        return self.session.on_reply(Reply(command.id, self.world.reported_pose(), problem), now)

    def frame(self, arrived, now=None, **changes):
        observation = replace(self.observer.observe(self.world.frames(1)[0]), **changes)
        return self.session.on_frame(observation, arrived, now or arrived)

    def first_command(self):
        """The arm's first order to move, and its time."""
        self.reply(self.claim, 0.0)
        for now in np.arange(0.35, 2, 0.05):
            self.session.on_pose(self.world.reported_pose(), now)
            command = self.frame(now)[0]
            if not isinstance(command, StepRecord):
                return command, now
        raise AssertionError("it never moved")

    def run_out_of_time(self):
        """Call `on_time` at each deadline, with the arm alive, until the end."""
        renewals = 0
        while True:
            now = self.session.deadline
            self.session.on_pose(self.world.reported_pose(), now)
            commands = self.session.on_time(now)
            if self.session.state == "ended":
                return now, renewals, commands
            renewals += isinstance(commands[0], Claim)


@pytest.fixture
def bench(twin_world, twin_model):
    return Bench(twin_world, twin_model)


def kinds(commands):
    return [type(command) for command in commands]


def test_nothing_moves_until_the_arm_is_claimed(bench):
    assert isinstance(bench.claim, Claim)
    assert bench.frame(1.0) == []


def test_a_claim_that_is_lost_is_made_again_but_not_for_ever(bench):
    assert bench.session.on_time(bench.session.deadline) == [bench.claim]
    now, _, (_, end) = bench.run_out_of_time()
    assert now < 10
    assert "driver is silent" in end.status


def test_a_refused_claim_ends_the_goal_without_halting_the_arms_owner(bench):
    assert bench.reply(bench.claim, 0.0, "in use") == [End("refused", "in use")]


def test_only_a_frame_taken_after_the_move_is_used(bench):
    move, _ = bench.first_command()
    assert isinstance(move, Move)
    assert bench.frame(0.9) == []  # still moving
    bench.world.step(move.increment)
    bench.reply(move, 1.0)
    assert bench.frame(1.24) == []  # the delay and one period have not passed
    assert bench.frame(1.1, now=1.5) == []  # it came early, and waited in a queue
    assert kinds(bench.frame(1.51)) == [Move, StepRecord]


def test_the_reply_to_an_earlier_command_does_not_end_a_move(bench):
    _, now = bench.first_command()
    bench.reply(bench.claim, now)
    assert bench.session.state == "moving"


def test_a_failed_move_is_never_sent_again(bench):
    move, now = bench.first_command()
    assert bench.reply(move, now, "collision") == [Halt(), End("failed", "collision")]
    assert bench.reply(move, now) == bench.frame(now + 1) == bench.session.on_time(99.0) == []


def test_stale_frames_end_the_goal_and_the_arm_is_kept_meanwhile(bench):
    bench.reply(bench.claim, 0.0)
    now, renewals, (halt, end) = bench.run_out_of_time()
    assert (halt, end.ending) == (Halt(), "failed")
    assert "stale" in end.status
    assert 2 < now < 3
    assert renewals >= 3


def test_a_silent_driver_ends_the_goal(bench):
    _, now = bench.first_command()
    assert bench.session.deadline == now + ARM_PATIENCE
    assert "driver is silent" in bench.session.on_time(now + ARM_PATIENCE)[1].status


def test_a_frame_from_another_model_ends_the_goal(bench):
    bench.reply(bench.claim, 0.0)
    assert "model node runs other" in bench.frame(1.0, model_id="other")[1].status


def test_a_stream_is_halted_within_150_ms_of_its_last_frame(twin_world, twin_model):
    bench = Bench(twin_world, twin_model, speed=10 * MM)
    stream, last_frame = bench.first_command()
    assert isinstance(stream, Stream)
    now, _, commands = bench.run_out_of_time()
    assert kinds(commands) == [Halt, End]
    assert 0.1 < now - last_frame < 0.15


def test_a_stream_is_halted_when_poses_stop_though_frames_go_on(twin_world, twin_model):
    bench = Bench(twin_world, twin_model, speed=10 * MM)
    _, now = bench.first_command()
    assert kinds(bench.frame(now + 0.1)) == [Stream, StepRecord]
    assert "driver is silent" in bench.frame(now + 0.15)[1].status


@pytest.mark.parametrize("offset", [0.0, 7.0, -3600.0])
def test_time_in_queues_is_taken_off_whatever_the_sensors_clock_says(offset):
    arrivals = Arrivals()
    assert arrivals.arrival(10.0 + offset, now=10.001) == pytest.approx(10.001)
    assert arrivals.arrival(10.05 + offset, now=10.4) == pytest.approx(10.051)


@pytest.mark.parametrize("stamps", [(0.0, 0.0), (50.0, 20.0), (20.0, 50.0)])
def test_missing_stamps_or_a_clock_that_jumps_leave_the_receipt_time(stamps):
    arrivals = Arrivals()
    arrivals.arrival(stamps[0], now=1.0)
    assert arrivals.arrival(stamps[1], now=1.05) == pytest.approx(1.05)
