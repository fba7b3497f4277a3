"""Goals, services and files, on the live graph."""

import time
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("magservo_msgs", reason="needs ROS 2; use ./run test")

from action_msgs.msg import GoalStatus
from magservo_msgs.action import Reach
from magservo_msgs.msg import Options, Targets
from magservo_msgs.srv import Encode, Jacobian, LoadModel
from rclpy.action import ActionClient

from magservo_control.goal import Goal
from magservo_control.ros.robot import connect
from magservo_core.arrays import MICROTESLA, MM
from magservo_core.errors import RefusedError
from magservo_core.rig import update_rig
from magservo_core.ros.convert import floats
from magservo_core.target import Target


@pytest.fixture(scope="module")
def send(module_live):
    """Send a bare `reach` goal, as `ros2 action send_goal` does. Returns result and feedback."""
    live = module_live
    client = ActionClient(live.probe, Reach, "reach")

    def send(**fields):
        feedback = []
        live.until(client.server_is_ready)
        sent = live.probe.ask(lambda: client.send_goal_async(Reach.Goal(**fields), feedback.append))
        live.until(sent.done)
        result = live.probe.ask(sent.result().get_result_async)
        live.until(result.done)
        return result.result(), feedback

    return send


@pytest.fixture
def own_model(live):
    yield live.store.model_path
    live.store.model_path.unlink(missing_ok=True)


def test_nothing_moves_after_launch(live):
    live.robot.frames(10)
    assert live.moves(since=0) == []


def test_a_goal_by_name_is_reached_with_feedback_after_the_models_check_moves(live, send):
    taught = live.teach("near", (4, -3, 2))
    result, feedback = send(name="near")
    assert result.status == GoalStatus.STATUS_SUCCEEDED
    assert result.result.outcome.reached
    assert live.error_mm(taught.poses[0]) < 0.5
    assert feedback[0].feedback.status.name == "near"
    assert len(live.moves(since=0)) >= 4 + 2


def test_frames_taught_on_the_graph_are_reached_and_every_step_is_logged(live):
    target, taught_at = Target(live.robot.frames(10)), live.twin.true_pose()
    live.robot.go_to(live.robot.pose() + MM * np.array([5, 0, -2, 0, 0, 0, 0]))
    seen = []
    outcome = live.robot.servo(Goal([target]), seen.append)
    assert outcome.reached
    assert live.error_mm(taught_at) < 0.5
    assert list(outcome.steps) == seen
    assert [record.step.done for record in seen] == [False] * (len(seen) - 1) + [True]


def test_a_path_is_followed_in_order(live):
    taught = live.teach("path", (0, 2, 0), (0, 4, 0), (2, 4, 0))
    outcome = live.robot.servo(Goal(name="path"))
    waypoints = [record.step.waypoint for record in outcome.steps]
    assert outcome.reached
    assert waypoints == sorted(waypoints)
    assert set(waypoints) == {0, 1, 2}
    assert live.error_mm(taught.poses[-1]) < 0.5


def test_continuous_mode_streams_along_a_path_and_ends_with_a_stop(live):
    taught = live.teach("line", *[(0, -2 * k, 0) for k in range(8)])
    start = time.monotonic()
    outcome = live.robot.servo(Goal(name="line", speed=10 * MM))
    assert outcome.reached, outcome.status
    assert "movel" not in live.moves(start)
    live.assert_stopped(start)
    assert live.error_mm(taught.poses[-1]) < 0.75


def test_a_single_step_makes_one_move(live):
    start = time.monotonic()
    outcome = live.robot.servo(live.far_goal(single_step=True))
    assert (outcome.ending, outcome.reached) == ("stepped", False)
    assert live.moves(start) == ["movel"]


def test_a_hold_follows_the_board_until_it_is_stopped(live):
    taught, raised = live.teach("here", (0, 0, 0)), []

    def on_step(record):
        if not raised and record.time > 1.0:  # well after an ordinary goal would have ended
            raised.append(live.twin.inject(board_shift=(0, 0, 3 * MM, 0, 0, 0)))
        if record.pose[2] > taught.poses[0, 2] + 2.5 * MM:
            live.robot.stop()

    outcome = live.robot.servo(Goal(name="here", hold=True), on_step)
    assert raised
    assert outcome.ending == "cancelled", outcome.status


def test_a_second_goal_is_rejected_and_the_first_goes_on(live):
    taught, refusals = live.teach("first", (5, 0, 0)), []
    with connect(live.store.rig_path) as other:

        def on_step(_):
            if not refusals:
                with pytest.raises(RefusedError, match="Another goal") as refusal:
                    other.servo(Goal(taught.targets))
                refusals.append(refusal)
                live.robot.stop()

        first = live.robot.servo(Goal(name="first", hold=True), on_step)
    assert refusals
    assert (first.ending, first.status) == ("cancelled", "cancelled")


def test_a_goal_is_refused_while_someone_else_holds_the_arm(live, send):
    live.teach("near", (1, 0, 0))
    live.robot.step(np.zeros(6))
    start = time.monotonic()
    result, _ = send(name="near")
    assert "in use" in result.result.outcome.status
    assert live.requests(start) == []
    live.robot.release()


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({}, "needs either the name"),
        ({"name": "absent"}, "no target or path named 'absent'"),
        ({"name": "two"}, "follow_path"),
        ({"name": "one", "options": Options(profile="fast")}, "profile"),
        ({"name": "one", "options": Options(position_tolerance=1e-3)}, "angle_tolerance"),
        ({"name": "one", "options": Options(speed=-1.0)}, "speed"),
        ({"name": "one", "options": Options(speed=float("nan"))}, "speed"),
        ({"targets": Targets(sensors=16, counts=[1], frames=[0.0] * 5)}, "targets"),
        ({"targets": Targets(sensors=4, counts=[1], frames=[1e-5] * 12)}, "4 sensors"),
    ],
)
def test_a_bad_goal_is_refused_before_any_motion_naming_the_field(live, send, fields, named):
    live.teach("one", (1, 0, 0))
    live.teach("two", (1, 0, 0), (2, 0, 0))
    start = time.monotonic()
    result, _ = send(**fields)
    outcome = result.result.outcome
    assert result.status == GoalStatus.STATUS_ABORTED
    assert (outcome.ending, outcome.reached) == ("refused", False)
    assert named in outcome.status
    assert live.moves(start) == []


def test_a_damaged_model_or_one_of_another_tool_frame_is_refused(live, own_model, twin_model):
    goal, start = live.far_goal(), time.monotonic()
    own_model.write_bytes(b"not a model")
    with pytest.raises(RefusedError, match="damaged"):
        live.robot.servo(goal)
    info = twin_model.info.replace(tool_frame=(0, 0, 0.05, 0, 0, 0, 1))
    replace(twin_model, info=info).save(own_model, overwrite=True)
    with pytest.raises(RefusedError, match="tool_frame"):
        live.robot.servo(goal)
    assert live.moves(start) == []


def test_an_edited_rig_file_is_refused_until_the_nodes_restart(live):
    path, goal = live.store.rig_path, live.far_goal()
    original = path.read_bytes()
    try:
        update_rig(path, {"arm": {"settle": 0.4}})
        with pytest.raises(RefusedError, match="arm changed"):
            live.robot.servo(goal)
    finally:
        path.write_bytes(original)


def test_a_new_model_takes_effect_at_the_next_goal_and_not_during_one(live, own_model, twin_model):
    retrained = replace(twin_model, noise=1.01 * twin_model.noise)
    frame = floats(live.robot.frames(1)[0])
    live.teach("near", (0, 3, 0))
    during = live.robot.servo(Goal(name="near"), lambda _: retrained.save(own_model, True))
    assert during.reached
    assert live.call(Encode, "model/encode", field=frame).model_id == twin_model.id
    assert live.robot.servo(live.far_goal(single_step=True)).ending == "stepped"
    assert live.call(Encode, "model/encode", field=frame).model_id == retrained.id


def test_the_model_node_encodes_and_gives_jacobians(live, twin_model):
    assert live.call(LoadModel, "model/load", model_id=twin_model.id).success
    assert "model_id" in live.call(LoadModel, "model/load", model_id="another").message
    frame = live.robot.frames(1)[0]
    latent = live.call(Encode, "model/encode", field=floats(frame)).latent
    jacobian = live.call(Jacobian, "model/jacobian", latent=latent).jacobian
    np.testing.assert_allclose(latent, twin_model.encode_frame(frame))
    np.testing.assert_allclose(jacobian, twin_model.jacobian(np.array(latent)).ravel())
    for kind, name, fields in (
        (Encode, "model/encode", {"field": [0.0]}),
        (Jacobian, "model/jacobian", {"latent": [0.0]}),
    ):
        refusal = live.call(kind, name, **fields)
        assert not refusal.success
        assert "shape" in refusal.message


def test_a_retaken_background_takes_effect_at_the_next_goal(live):
    background = live.world.background_frames(40).mean(axis=0)
    live.store.save_background(background)
    taught = live.teach("near", (0, -3, 0))
    shift = (30 * MICROTESLA, 0.0, 0.0)
    live.twin.inject(uniform=shift)
    live.store.save_background(background + shift)
    # The paper's profile rejects no ambient field, so only the new background can save it.
    outcome = live.robot.servo(Goal(name="near", profile="paper"))
    (live.store.root / "background.npz").unlink()
    assert outcome.reached, outcome.status
    assert live.error_mm(taught.poses[0]) < 1.5
