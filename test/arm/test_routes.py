"""Go-to, home, park, and coming back from outside."""

import numpy as np
import pytest

from magservo_arm.commands import Kind, Outcome
from magservo_core import envelope, poses
from magservo_core.arrays import DEG, MM

DOWN = (0.0, 1.0, 0.0, 0.0)
ROUTE = [(0.30, 0.0, 0.27, *DOWN), (0.30, 0.09, 0.27, *DOWN)]
QUICK = {"speed": 0.25, "max_step": 0.01, "max_turn": 10 * DEG}


def at(bench, *offset):
    """The pose at these millimetres and degrees from the workspace's centre."""
    amounts = np.pad(np.array(offset, float), (0, 6 - len(offset)))
    return bench.rig.workspace.pose_at(amounts * poses.per_axis(MM, DEG))


def assert_at(bench, pose):
    assert np.all(
        poses.magnitude(poses.between(bench.world.true_pose, np.array(pose))) < (1e-4, 2e-3)
    )


def test_a_go_to_is_a_straight_line_of_bounded_legs(bench):
    goal = at(bench, 20, -10, 5, 4, 0, -8)
    legs = bench.travel(Kind.GO_TO, pose=goal)
    assert legs[-1].outcome is Outcome.DONE
    assert_at(bench, goal)
    for leg in legs:
        assert np.all(np.abs(leg.moved) < 1.03 * bench.rig.arm.step_limit)
        x, y, z = bench.rig.workspace.offset(leg.pose)[:3]
        assert (y, z) == pytest.approx((-x / 2, x / 4), abs=0.2 * MM)


def test_when_its_owner_dies_a_go_to_ends_with_the_leg_in_flight(bench):
    bench.submit(Kind.GO_TO, pose=at(bench, 50))
    bench.wait(3.0)
    assert 2 * MM < bench.rig.workspace.offset(bench.world.true_pose)[0] < 3.1 * MM
    assert bench.driver.state.owner == ""


def test_a_go_to_outside_the_workspace_is_refused_before_its_first_leg(bench):
    for goal in (at(bench, 61), at(bench, 0, 0, 0, 21), np.zeros(7), np.full(7, np.nan)):
        assert bench.ask(Kind.GO_TO, pose=goal).outcome is Outcome.REFUSED
    assert not bench.sent("move")


def test_a_go_to_along_the_workspaces_edge_stays_in_it(make_bench):
    bench = make_bench(**QUICK)
    bench.travel(Kind.GO_TO, pose=at(bench, 0, 0, 0, 20, 20, -20))
    legs = bench.travel(Kind.GO_TO, pose=at(bench, 0, 0, 0, 20, 20, 20))
    assert legs[-1].outcome is Outcome.DONE
    assert max(envelope.excess(bench.rig, leg.pose).max() for leg in legs) < 0.08 * DEG


def test_park_passes_each_waypoint_and_home_retraces_them(make_bench):
    bench = make_bench(park=ROUTE, **QUICK)
    bench.travel(Kind.GO_TO, pose=at(bench, 30, 0, 0, 10))
    out = bench.travel(Kind.PARK)
    assert_at(bench, ROUTE[-1])
    assert "outside the workspace" in bench.step(1).reason
    back = bench.travel(Kind.HOME)
    assert_at(bench, bench.rig.workspace.centre)
    for legs in (out, back):
        assert legs[-1].outcome is Outcome.DONE
        assert min(np.linalg.norm(leg.pose[:3] - ROUTE[0][:3]) for leg in legs) < 2 * MM


def test_parking_that_was_stopped_can_be_turned_back(make_bench):
    bench = make_bench(park=ROUTE, **QUICK)
    while bench.world.true_pose[1] < 0.065:
        bench.ask(Kind.PARK)
    bench.submit(Kind.PARK)
    bench.wait(0.06)
    bench.submit(Kind.HALT)
    assert bench.travel(Kind.HOME)[-1].outcome is Outcome.DONE
    assert_at(bench, bench.rig.workspace.centre)


def test_a_twin_parks_out_of_the_boards_sight_without_being_taught(make_bench):
    bench = make_bench(**QUICK)
    assert bench.travel(Kind.PARK)[-1].outcome is Outcome.DONE
    scene = bench.world.scene
    assert np.abs(scene.reading(bench.world.true_pose) - scene.reading(None)).max() < 2e-6
    assert bench.travel(Kind.HOME)[-1].outcome is Outcome.DONE


@pytest.mark.parametrize(
    ("route", "words"), [([], "--teach"), ([*ROUTE, (0.3, 0.2, 0.15, *DOWN)], "too low")]
)
def test_a_missing_or_low_route_is_refused_before_any_motion(make_bench, real_rig, route, words):
    bench = make_bench(real_rig, park=route)
    bench.driver.enable(True, bench.now)
    assert words in bench.ask(Kind.PARK).reason
    assert not bench.sent("move")


def test_from_outside_nothing_moves_unless_asked_and_then_slowly(make_bench):
    bench = make_bench()
    bench.place(at(bench, 70, 0, 0, 23))
    assert "--from-outside" in bench.ask(Kind.HOME).reason
    assert "--from-outside" in bench.step(1).reason
    assert not bench.sent("move")
    for _ in range(3):
        assert bench.ask(Kind.HOME, from_outside=True).outcome is Outcome.PARTWAY
    assert {request["v"] for _, request in bench.sent("movel")} == {4}
    bench.travel(Kind.HOME, from_outside=True)
    assert_at(bench, bench.rig.workspace.centre)


def test_from_outside_a_step_must_lead_inward(bench):
    bench.place(at(bench, 70, 59))
    for outward in [(-1,), (0, 0, 1), (3, 3)]:  # the tool's x is the arm's -x
        assert "only a move toward it" in bench.step(*outward, from_outside=True).reason
    assert bench.step(3, from_outside=True).outcome is Outcome.DONE


def test_a_tool_that_is_too_low_first_rises_straight_up(make_bench):
    bench = make_bench(**QUICK)
    bench.place(at(bench, 40, 0, -60))
    legs = bench.travel(Kind.HOME, from_outside=True)
    low = [leg.pose for leg in legs if leg.pose[2] < envelope.floor(bench.rig) - MM]
    assert low
    assert [pose[0] for pose in low] == pytest.approx([0.34] * len(low), abs=0.1 * MM)
    assert legs[-1].outcome is Outcome.DONE


def test_a_tool_below_the_boards_surface_is_left_to_a_person(bench):
    bench.place(at(bench, 0, 150, -110))
    assert "own controls" in bench.ask(Kind.HOME, from_outside=True).reason
