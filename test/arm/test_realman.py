"""The RealMan client against the emulator, and against replies that the emulator never sends."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from magservo_arm.commands import Kind, Outcome
from magservo_arm.realman import errors, protocol
from magservo_core import poses
from magservo_core.arrays import DEG, MM
from magservo_sim import replies

SHAPES = ["list", "number", "pair"]


def is_finish(message):
    return message.get("state") == "current_trajectory_state"


@pytest.mark.parametrize("generation", [3, 4])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_generation_and_error_shape_makes_a_measured_step(make_bench, generation, shape):
    bench = make_bench(faults={"generation": generation, "error_shape": shape})
    before = bench.world.true_pose
    result = bench.step(1, -2, 3, 1, 0, -2)
    assert result.outcome is Outcome.DONE
    assert result.moved[:3] == pytest.approx(np.array([1, -2, 3]) * MM, abs=0.1 * MM)
    assert result.moved[3:] == pytest.approx(np.array([1, 0, -2]) * DEG, abs=0.1 * DEG)
    truth = poses.between(before, bench.world.true_pose)
    assert result.moved[:3] == pytest.approx(truth[:3], abs=3e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_collision_is_named_in_every_error_shape(make_bench, shape):
    result = make_bench(faults={"arm": "collide", "error_shape": shape}).step(3)
    assert result.outcome is Outcome.FAILED
    assert "a collision (code 0x100D)" in result.reason


def test_system_errors_and_unknown_codes_are_explained():
    assert errors.error_codes({"arm_err": 0, "sys_err": 0x5003}) == [0x5003]
    words = errors.explain(errors.error_codes({"err": [4099, 0, 0x7777]}))
    assert "out of reach" in words
    assert "0x7777" in words


def test_a_move_is_an_absolute_movel_in_micrometres_and_milliradians(bench):
    bench.step(1, 0, 2)  # the tool points down, and its x is the arm's -x
    ((_, request),) = bench.sent("move")
    assert request["command"] == "movel"
    assert request["pose"][:3] == pytest.approx([299_000, 0, 218_000], abs=2)
    assert np.abs(request["pose"][3:]) == pytest.approx([3141.6, 0, 3141.6], abs=0.7)
    assert (request["v"], request["r"], request["trajectory_connect"]) == (20, 0, 0)


def test_poses_round_to_the_nearest_unit_and_survive_being_read_and_resent():
    pose = poses.make_pose([0.9e-6, -1.9e-6, 0], Rotation.from_euler("xyz", [9e-4, -19e-4, 0]))
    assert protocol.pose_to_wire(pose) == [1, -2, 0, 1, -2, 0]
    for angle in range(-3141, 3142, 7):
        wire = [300_123, -5, 7, angle, angle // 3, -angle]
        assert protocol.pose_to_wire(protocol.pose_from_wire(wire)) == wire


@pytest.mark.parametrize("pitch", [-90, 90])
def test_a_tool_whose_x_axis_is_vertical_is_encoded_truly(pitch):
    pose = poses.make_pose([0, 0, 0], Rotation.from_euler("xyz", [30, pitch, 70], degrees=True))
    back = protocol.pose_from_wire(protocol.pose_to_wire(pose))
    assert poses.magnitude(poses.between(pose, back))[1] < 1.5e-3


def test_a_pose_that_is_not_finite_is_never_encoded():
    with pytest.raises(ValueError, match="NaN"):
        protocol.pose_to_wire(np.array([np.nan, 0, 0, 0, 0, 0, 1]))


def test_turns_across_the_wrap_at_pi_are_measured_as_small(bench):
    for turn in (1, -2, 2):
        moved = bench.step(0, 0, 0, turn, 0, turn).moved
        assert moved[3:] / DEG == pytest.approx([turn, 0, turn], abs=0.1)
    assert {np.sign(request["pose"][3]) for _, request in bench.sent("movel")} == {-1, 1}


def test_a_move_that_rounds_to_nothing_is_not_sent(bench):
    result = bench.step(0.0002, 0, 0, 0.002)
    assert result.outcome is Outcome.DONE
    assert not result.moved.any()
    assert not bench.sent("move")


def test_replies_split_into_a_few_bytes_each_still_make_a_step(bench):
    bench.chunk = 11
    assert bench.step(2).moved[0] == pytest.approx(2 * MM, abs=0.1 * MM)


def test_an_acknowledgement_and_a_finish_in_one_segment_both_count(bench):
    def merge(message):
        if message.get("command") == "movel":
            return []
        return [{"command": "movel", "receive_state": True}] * is_finish(message) + [message]

    bench.rewrite = merge
    assert bench.step(2).outcome is Outcome.DONE
    assert not bench.sent("get_arm_current_trajectory")


@settings(deadline=None, max_examples=50)
@given(st.lists(st.integers(0, 200)))
def test_the_decoder_gives_the_same_messages_however_the_bytes_are_cut(cuts):
    messages = [replies.finish(True), {"command": "movel", "receive_state": True}, {"a": "\r\n"}]
    data, decoder = b"".join(map(protocol.encode, messages)), protocol.Decoder()
    edges = [0, *sorted(cuts), 200]
    pieces = [data[start:end] for start, end in pairwise(edges)]
    assert [message for piece in pieces for message in decoder.feed(piece)] == messages


def test_the_decoder_does_not_hoard_a_line_without_end():
    with pytest.raises(ValueError, match="line of over"):
        protocol.Decoder().feed(b"x" * (protocol.MAX_LINE + 1))


def test_a_missing_finish_event_is_made_up_for_by_asking(make_bench):
    bench = make_bench(faults={"arm": "no_finish"})
    assert bench.step(2).outcome is Outcome.DONE
    assert bench.sent("get_arm_current_trajectory")
    assert len(bench.sent("movel")) == 1


@pytest.mark.parametrize("other", [{"device": 1}, {"trajectory_connect": 1}])
def test_a_grippers_finish_or_one_with_more_to_follow_does_not_end_the_move(make_bench, other):
    bench = make_bench(settle=0.0)
    early = replies.finish(True) | other
    bench.rewrite = lambda message: [message] + [early] * (message.get("command") == "movel")
    assert bench.step(3).moved[0] == pytest.approx(3 * MM, abs=0.1 * MM)


def test_a_finish_event_from_older_firmware_is_enough(bench):
    old = {"state": "current_trajectory_state", "trajectory_state": True, "device": 0}
    bench.rewrite = lambda message: [old if is_finish(message) else message]
    assert bench.step(1).outcome is Outcome.DONE
    assert not bench.sent("get_arm_current_trajectory")


def test_the_finish_of_a_stopped_move_is_not_taken_for_the_next_ones(bench):
    late = replies.finish(False)
    bench.rewrite = lambda message: [late] * (message.get("command") == "movel") + [message]
    assert bench.step(1).outcome is Outcome.DONE


@pytest.mark.parametrize(
    "damage",
    [{"joint": [0] * 6}, {"pose": [0] * 5}, {"pose": [float("nan")] * 6}, {"err": "bad"}],
    ids=["six joints", "short pose", "NaN pose", "odd error"],
)
def test_a_damaged_state_is_never_published(bench, damage):
    def damaged(message):
        if "arm_state" in message:
            message["arm_state"] |= damage
        return [message]

    bench.tick()
    bench.rewrite, published = damaged, len(bench.readings)
    bench.until(lambda: bench.driver.state.fault)
    assert "not that of a RealMan RM75" in bench.driver.state.fault
    assert len(bench.readings) == published


def test_another_model_of_arm_is_turned_down_by_name(make_bench):
    bench = make_bench(connected=False)
    bench.rewrite = lambda message: [message | {"Product_version": "RM65-BI"}]
    bench.wait(0.1)
    result = bench.ask(Kind.CLAIM)
    assert result.outcome is Outcome.REFUSED
    assert "RM65-BI" in result.reason
