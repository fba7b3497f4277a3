import functools

import numpy as np
import pytest

from magservo_bench.baselines import WAYPOINT, Baseline, Budget, prepare
from magservo_bench.baselines.localising import Localising
from magservo_core import poses, tasks
from magservo_core.arrays import DEG, MM
from magservo_core.errors import InputError
from magservo_core.rig import load_rig
from magservo_core.target import Target
from magservo_sim.walks import record
from magservo_sim.world import World

RIG = load_rig()
CENTRE = np.array(RIG.workspace.centre)
DIPOLE, UNIFORM, RAW = "dipole LM", "dipole LM + uniform field", "raw field, Kalman Jacobian"


@functools.cache
def recording():
    return record(RIG, 3000, np.random.default_rng(0))


@functools.cache
def prepared(name):
    return prepare(name, recording(), RIG, np.random.default_rng(0))


def run(controller, path, start, spoil=lambda frame: frame):
    """Every step, and the true error as each waypoint is passed."""
    world = World(RIG, np.random.default_rng(1))
    targets, taught = [], []
    for pose in path:
        world.move_to(pose)
        targets.append(Target(world.frames(40), recording().background))
        taught.append(world.true_pose)
    world.move_to(start)
    controller.start(targets)
    steps, errors, moved = [], [], None
    while not (steps and steps[-1].done):
        steps.append(controller.step(spoil(world.frames(1)[0]), moved))
        if steps[-1].waypoint > len(errors) or steps[-1].done:
            errors.append(poses.magnitude(poses.between(world.true_pose, taught[len(errors)])))
        moved = world.step(steps[-1].increment)
    return steps, np.array(errors)


def reach(controller, spoil=lambda frame: frame):
    steps, errors = run(controller, [CENTRE], tasks.starts(CENTRE)[0], spoil)
    return steps, errors[0]


@pytest.mark.parametrize("name", [DIPOLE, UNIFORM, RAW])
def test_a_baseline_averages_its_frames_to_well_under_the_noise_of_one(name):
    steps, error = reach(prepared(name)())
    assert len(steps) == 100
    assert steps[-1].reached
    assert np.all(error < [0.12 * MM, 0.2 * DEG])
    assert all(np.all(np.abs(step.increment) <= RIG.arm.step_limit + 1e-12) for step in steps)


def test_a_briefly_trained_localisation_network_reaches_the_target():
    pytest.importorskip("torch")
    from magservo_bench.baselines.network import localisation_network

    locate = localisation_network(recording(), np.random.default_rng(0), steps=600)
    _, error = reach(Baseline(Localising(locate, 0.1), RIG, background=recording().background))
    assert np.all(error < [0.5 * MM, 0.75 * DEG])


@pytest.mark.parametrize("name", [DIPOLE, RAW])
def test_a_path_takes_six_frames_and_two_moves_a_waypoint_after_the_approach(name):
    path = tasks.spiral(CENTRE)[:10]
    steps, errors = run(prepared(name)(budget=WAYPOINT), path, tasks.starts(CENTRE)[0])
    for waypoint in range(1, len(path)):
        spent = [step for step in steps if step.waypoint == waypoint]
        assert len(spent) == 6
        assert sum(step.increment.any() for step in spent) == 2
    assert np.all(errors.mean(axis=0) < [0.25 * MM, 0.4 * DEG])


@pytest.mark.parametrize("name", [DIPOLE, RAW])
def test_an_invalid_chip_is_left_out(name):
    def spoil(frame):
        frame[5] = np.nan
        return frame

    assert np.all(reach(prepared(name)(), spoil)[1] < [0.15 * MM, 0.25 * DEG])


def test_solving_for_a_uniform_field_removes_the_bias_that_one_causes():
    plain, solving = (
        reach(prepared(name)(), lambda frame: frame + 3e-6)[1][0] for name in (DIPOLE, UNIFORM)
    )
    assert solving < 0.2 * MM < plain


def test_a_new_background_corrects_for_chips_that_have_shifted():
    shift = 5e-6 * np.random.default_rng(2).standard_normal((16, 3))
    controller = prepared(DIPOLE)(background=recording().background + shift)
    assert reach(controller, lambda frame: frame + shift)[1][0] < 0.15 * MM


def test_a_baseline_that_may_not_move_holds_still_and_does_not_claim_success():
    steps, _ = reach(prepared(DIPOLE)(budget=Budget(5), feasible=lambda increment: False))
    assert not any(step.increment.any() or step.reached for step in steps)


def test_stepping_before_starting_is_an_error():
    with pytest.raises(InputError, match="start"):
        prepared(RAW)().step(recording().fields[0], None)
