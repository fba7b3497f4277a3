"""Whole goals in-process: admission, the model's check, and each mode."""

from dataclasses import replace

import numpy as np
import pytest

from magservo_control.goal import Goal
from magservo_control.local import LocalRobot
from magservo_core import poses
from magservo_core.arrays import DEG, MM
from magservo_core.errors import InputError, RefusedError
from magservo_core.scratch import scratch_twin
from magservo_core.store import Store, Taught
from magservo_core.target import Target
from magservo_sim.faults import Faults
from magservo_sim.robot import TwinRobot


class CountingTwin(TwinRobot):
    moves = 0

    def step(self, increment):
        self.moves += 1
        return super().step(increment)


def away_from_target(rig, model, seed=0, store=None):
    twin = CountingTwin(rig, np.random.default_rng(seed))
    target, taught_at = Target(twin.frames(20)), twin.world.true_pose
    twin.go_to(poses.compose(taught_at, np.array([8 * MM, -5 * MM, 4 * MM, 0, 3 * DEG, 0])))
    return LocalRobot(twin, model, store=store), twin, target, taught_at


@pytest.fixture
def setup(twin_rig, twin_model):
    return away_from_target(twin_rig, twin_model)


def moves_logged(outcome):
    return sum(record.step.increment.any() for record in outcome.steps)


@pytest.mark.parametrize("options", [{}, {"profile": "paper"}, {"speed": 10 * MM}])
def test_a_goal_is_reached(setup, options):
    robot, twin, target, taught_at = setup
    outcome = robot.servo(Goal([target], **options))
    assert outcome.reached, outcome.status
    assert poses.magnitude(poses.between(twin.world.true_pose, taught_at))[0] < 1 * MM


def test_only_a_models_first_run_makes_check_moves_and_they_lead_back(setup):
    robot, twin, target, _ = setup
    start = twin.pose()
    first = robot.servo(Goal([target]))
    assert twin.moves == moves_logged(first) + 4
    assert poses.magnitude(poses.between(start, first.steps[0].pose))[0] < 0.1 * MM
    twin.moves = 0
    assert moves_logged(robot.servo(Goal([target]))) == twin.moves


@pytest.mark.parametrize("turn", [90, 180])
def test_a_fixture_mounted_another_way_round_fails_the_check(twin_rig, twin_model, turn):
    """The field is one that the model knows, but the tool's axes are no longer the model's."""
    spin = poses.compose(np.array([0.0, 0, 0, 0, 0, 0, 1]), np.array([0, 0, 0, 0, 0, turn * DEG]))
    twin = TwinRobot(twin_rig, np.random.default_rng(0))
    robot = LocalRobot(twin, twin_model)
    robot.pose = lambda: poses.multiply(twin.pose(), spin)
    axes = poses.orientation(spin)
    robot.step = lambda move: twin.step(axes.apply(move.reshape(2, 3)).ravel())
    centre = tuple(robot.pose())
    robot.rig = twin_rig.replace(workspace=twin_rig.workspace.replace(centre=centre))
    for _ in range(2):  # a failed check is not remembered as done
        outcome = robot.servo(Goal([Target(twin.frames(20))]))
        assert (outcome.ending, outcome.steps) == ("failed", ())
        assert "failed its check" in outcome.status


def test_a_sound_model_passes_its_check_in_the_workspaces_corners(twin_rig, twin_model):
    rng, workspace = np.random.default_rng(3), twin_rig.workspace
    for _ in range(12):
        twin = TwinRobot(twin_rig, rng)
        target = Target(twin.frames(20))
        twin.go_to(workspace.pose_at(0.85 * workspace.half_widths * rng.choice([-1, 1], 6)))
        robot = LocalRobot(twin, twin_model)
        outcome = robot.servo(Goal([target]), lambda _, robot=robot: robot.stop())
        assert outcome.ending == "cancelled", outcome.status


def test_an_arm_that_does_not_move_does_not_pass_the_check(setup):
    robot, _, target, _ = setup
    robot.step = np.zeros_like
    assert "of a check move" in robot.servo(Goal([target])).status


def test_a_single_step_is_the_only_move_even_on_a_first_run(setup):
    robot, twin, target, _ = setup
    assert robot.servo(Goal([target], single_step=True)).ending == "stepped"
    assert twin.moves == 1


def test_a_hold_ends_only_when_it_is_stopped(setup):
    robot, _, target, _ = setup
    outcome = robot.servo(Goal([target], hold=True), lambda r: r.time > 20 and robot.stop())
    assert outcome.ending == "cancelled"
    assert outcome.steps[-1].time > 20


@pytest.mark.parametrize(
    ("faults", "cause"),
    [({"tool_away": True}, "magnet"), ({"silent": True}, "frames"), ({"arm": "stall"}, "stall")],
)
def test_a_fault_during_the_check_is_named(setup, faults, cause):
    robot, twin, target, _ = setup
    twin.faults = Faults(**faults)
    outcome = robot.servo(Goal([target]))
    assert outcome.ending == "failed"
    assert cause in outcome.status


def test_a_stored_target_is_found_by_name_unless_its_tool_frame_differs(twin_model):
    with scratch_twin() as path:
        store = Store(path)
        robot, twin, target, taught_at = away_from_target(store.rig, twin_model, store=store)
        taught = Taught(target.frames[None], taught_at[None], None, twin.tool_frame())
        store.save_taught("same", taught)
        store.save_taught("other", replace(taught, tool_frame=np.array([0, 0, 0.1, 0, 0, 0, 1])))
        with pytest.raises(RefusedError, match=r"'other'.*tool_frame"):
            robot.servo(Goal(name="other"))
        assert twin.moves == 0
        assert robot.servo(Goal(name="same")).reached


@pytest.mark.parametrize(
    ("board", "options", "named"),
    [({"rows": 3}, {}, r"board\.rows"), ({"rate": 10}, {"speed": 0.01}, r"board\.rate")],
)
def test_a_board_that_does_not_suit_is_refused(twin_rig, twin_model, board, options, named):
    rig = twin_rig.replace(board=twin_rig.board.replace(**board))
    robot, twin, target, _ = away_from_target(rig, twin_model)
    with pytest.raises(RefusedError, match=named):
        robot.servo(Goal([target], **options))
    assert twin.moves == 0


@pytest.mark.parametrize("fields", [{}, {"name": "a", "hold": True, "single_step": True}])
def test_a_goal_that_makes_no_sense_cannot_be_made(fields):
    with pytest.raises(InputError):
        Goal(**fields)
