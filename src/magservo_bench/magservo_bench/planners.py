"""Eq. 18 by Gauss–Newton, by CEM and by pytorch-mppi: the same problems, model and warm starts."""

import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from magservo_bench.results import Table
from magservo_control import ServoSettings
from magservo_control.planning.cem import plan_by_sampling
from magservo_control.planning.gauss_newton import plan_by_descent
from magservo_control.planning.problem import Problem
from magservo_core import tasks
from magservo_core.arrays import Array
from magservo_core.rig import Rig
from magservo_model import Model
from magservo_model.actions import ACTION_SCALE, to_increment
from magservo_sim.world import World

Planner = Callable[[Problem, Array], Array | None]
GAUSS_NEWTON = "Gauss–Newton"
STEPS_A_START = 6
MPPI_SAMPLES = 512
# The spread (in step limits) and temperature that gave pytorch-mppi its lowest cost at seed 0.
MPPI_SPREAD, MPPI_TEMPERATURE = 0.8, 0.01


def compare(model: Model, rig: Rig, seeds: Sequence[int]) -> Table:
    rng = np.random.default_rng(seeds[0])
    planners: dict[str, Planner] = {
        GAUSS_NEWTON: plan_by_descent,
        "CEM": lambda problem, guess: plan_by_sampling(problem, guess, rng)[0],
        "pytorch-mppi": _mppi(model, seeds[0]),
    }
    cases = list(problems(model, rig, rng))
    times, costs = np.zeros((2, len(planners), len(cases)))
    for row, planner in enumerate(planners.values()):
        planner(*cases[0])  # the first call pays for imports and caches
        for column, (problem, guess) in enumerate(cases):
            started = time.perf_counter()
            plan = planner(problem, guess)
            times[row, column] = time.perf_counter() - started
            costs[row, column] = np.inf if plan is None else problem.cost(problem.clip(plan))
    best = np.minimum(costs.min(axis=0), [best_cost(*case) for case in cases])
    return {
        name: {
            "median ms": 1e3 * np.median(times[row]),
            "time / Gauss–Newton": np.median(times[row]) / np.median(times[0]),
            "cost / best found": np.mean(costs[row] / best),
        }
        for row, name in enumerate(planners)
    }


def best_cost(problem: Problem, guess: Array) -> float:
    plan = plan_by_descent(problem, guess, iterations=20)
    return np.inf if plan is None else float(problem.cost(plan))


def problems(model: Model, rig: Rig, rng: np.random.Generator) -> Iterator[tuple[Problem, Array]]:
    """The paper's problem on the way in from the 12 starts, and the last plan shifted."""
    world, settings = World(rig, rng), ServoSettings.for_rig(rig, "paper")
    target = model.encode_frame(world.frames(tasks.TARGET_FRAMES).mean(axis=0))
    references = np.tile(target, (settings.horizon, 1))
    for start in tasks.starts(world.scene.level):
        world.move_to(start)
        plan = np.zeros((settings.horizon, 6))
        for _ in range(STEPS_A_START):
            latent = model.encode_frame(world.frames(1)[0])
            problem = Problem(model, settings, latent, references, plan[0])
            guess = np.vstack([plan[1:], plan[-1:]])
            yield problem, guess
            plan = plan_by_sampling(problem, guess, rng)[0]
            world.step(to_increment(plan[0]))


def _mppi(model: Model, seed: int) -> Planner:
    """The state carries the last action, so its dynamics and cost hold Eqs. 18 and 19 whole."""
    import torch
    from pytorch_mppi import MPPI

    from magservo_model.training.stages import torch_networks

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    networks = torch_networks({name: torch.tensor(w) for name, w in model.weights.items()})
    settings = ServoSettings()
    limit = torch.tensor(settings.step_limit / ACTION_SCALE, dtype=torch.float32)
    change = settings.max_change * limit
    size = len(model.weights["decoder.in.weight"])
    references = torch.zeros(settings.horizon, size)

    def dynamics(state: torch.Tensor, action: torch.Tensor, step: int) -> torch.Tensor:
        last = state[:, size : size + 6]
        action = torch.clamp(action, last - change, last + change)
        return torch.cat([networks.advance(state[:, :size], action), action, action - last], dim=1)

    def cost(state: torch.Tensor, action: torch.Tensor, step: int) -> torch.Tensor:
        latent, taken, changed = state.split([size, 6, 6], dim=1)
        return (
            (latent - references[step]).square().sum(dim=1)
            + settings.action_weight * taken.square().sum(dim=1)
            + settings.change_weight * (step > 0) * changed.square().sum(dim=1)
        )

    controller = MPPI(
        dynamics,
        cost,
        nx=size + 12,
        noise_sigma=torch.diag((MPPI_SPREAD * limit) ** 2),
        num_samples=MPPI_SAMPLES,
        horizon=settings.horizon,
        lambda_=MPPI_TEMPERATURE,
        u_min=-limit,
        u_max=limit,
        step_dependent_dynamics=True,
    )

    @torch.no_grad()
    def plan(problem: Problem, guess: Array) -> Array:
        references.copy_(torch.tensor(problem.references))
        controller.U = torch.tensor(guess, dtype=torch.float32)
        state = np.concatenate([problem.latent, problem.previous, np.zeros(6)], dtype=np.float32)
        controller.command(torch.tensor(state), shift_nominal_trajectory=False)
        return np.array(controller.U.numpy(), dtype=float)

    return plan
