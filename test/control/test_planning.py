from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear, minimize

from magservo_bench.planners import best_cost, problems
from magservo_control.planning.approach import straight_plan
from magservo_control.planning.bounded import fine_step
from magservo_control.planning.cem import plan_by_sampling
from magservo_control.planning.gauss_newton import plan_by_descent
from magservo_control.planning.selection import Validator, is_reliable, within_hysteresis

actions = st.lists(st.floats(-1, 1), min_size=6, max_size=6).map(np.array)


@pytest.fixture(scope="module")
def cases(twin_model, twin_rig):
    return list(islice(problems(twin_model, twin_rig, np.random.default_rng(0)), 12))


def obeys_eq_19(problem, plan):
    changes = np.diff(np.vstack([problem.previous, plan]), axis=0)
    within = np.abs(plan) <= problem.limit + 1e-6, np.abs(changes) <= problem.change_limit + 1e-6
    return np.all(within)


@given(previous=actions, seed=st.integers(0, 99))
def test_every_planner_keeps_both_kinds_of_bounds(cases, previous, seed):
    rng = np.random.default_rng(seed)
    problem, guess = cases[seed % len(cases)]
    cheap = problem.settings.replace(samples=16, rounds=2)
    problem = replace(problem, previous=previous * problem.limit, settings=cheap)
    assert obeys_eq_19(problem, plan_by_descent(problem, guess))
    assert obeys_eq_19(problem, straight_plan(problem, 3 * rng.normal(size=6)))
    assert all(obeys_eq_19(problem, plan) for plan in plan_by_sampling(problem, guess, rng))


def test_cem_has_a_fair_budget_and_gauss_newton_is_near_the_best(cases):
    rng = np.random.default_rng(0)
    sampled = [p.cost(plan_by_sampling(p, g, rng)[0]) / best_cost(p, g) for p, g in cases]
    descended = [p.cost(plan_by_descent(p, g)) / best_cost(p, g) for p, g in cases]
    assert max(sampled) < 1.15
    assert max(descended) < 1.01


def test_an_independent_solver_cannot_improve_on_gauss_newton(cases):
    problem, guess = cases[5]
    plan = plan_by_descent(problem, guess)
    polished = minimize(
        lambda flat: float(problem.cost(problem.clip(flat.reshape(plan.shape)))),
        plan.ravel(),
        method="Powell",
        options={"maxfev": 1000},
    )
    assert problem.cost(plan) < 1.01 * polished.fun


def test_a_rollout_that_is_not_finite_costs_infinity(cases):
    problem, guess = cases[0]
    broken = replace(problem, latent=problem.latent * np.nan)
    assert broken.cost(guess) == np.inf
    assert plan_by_descent(broken, guess) is None


@given(st.integers(0, 999))
def test_the_fine_step_is_bounded_damped_least_squares(seed):
    rng = np.random.default_rng(seed)
    jacobian, error, limit = rng.normal(size=(32, 6)), 3 * rng.normal(size=32), np.full(6, 0.3)
    stacked = np.vstack([jacobian, 2 * np.eye(6)]), np.concatenate([-error, np.zeros(6)])
    expected = lsq_linear(*stacked, bounds=(-limit, limit), method="bvls").x
    np.testing.assert_allclose(fine_step(jacobian, error, np.eye(6), limit, 2), expected, atol=1e-5)


def test_between_the_thresholds_the_mode_is_kept():
    fine, modes = False, []
    for error in [0.6, 0.4, 0.29, 0.4, 0.5, 0.51, 0.4]:
        modes.append(fine := within_hysteresis(fine, error, enter=0.3, leave=0.5))
    assert modes == [False, False, True, True, True, False, False]


def test_a_weak_lopsided_or_broken_jacobian_is_not_trusted(twin_model, cases):
    floor, kappa = twin_model.thresholds.sigma_floor, twin_model.thresholds.kappa_max
    assert is_reliable(twin_model, twin_model.jacobian(cases[0][0].latent))
    assert is_reliable(twin_model, np.eye(32, 6) * 2 * floor)
    assert not is_reliable(twin_model, np.eye(32, 6) * floor / 2)
    assert not is_reliable(twin_model, np.eye(32, 6) * 2 * floor * [2 * kappa, 1, 1, 1, 1, 1])
    assert not is_reliable(twin_model, np.full((32, 6), np.nan))


def test_the_validator_takes_the_first_admissible_candidate(twin_model, twin_rig):
    validator = Validator(twin_model, twin_rig.arm.step_limit, lambda increment: increment[0] <= 0)
    x, y, z = np.eye(6)[:3]
    candidates = [None, x * np.nan, x, y, 5 * z]
    increment = validator.first(candidates, improves=lambda action: action[1] == 0)
    np.testing.assert_allclose(increment, twin_rig.arm.max_step * z)
    assert validator.first(candidates[:3]) is None
