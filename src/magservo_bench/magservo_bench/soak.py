"""`magservo bench soak`: many goals through the session and the guard, each with a random fault."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from magservo_bench.reach import PAIR_MARGIN
from magservo_bench.results import Announce, Results
from magservo_bench.trials import is_beyond_tolerance
from magservo_control import Target
from magservo_control.goal import Goal, StepRecord
from magservo_control.local import LocalRobot
from magservo_core import envelope, poses, tasks
from magservo_core.arrays import MICROTESLA, MM, Array
from magservo_core.errors import RefusedError
from magservo_core.rig import Rig
from magservo_model import Model
from magservo_sim.faults import Faults
from magservo_sim.robot import TwinRobot

EPISODES_A_SEED = 100
LATEST_STRIKE = 70
Strike = Callable[[TwinRobot, np.random.Generator], None]


def _faults(**drawn: Callable[[np.random.Generator], Any]) -> Strike:
    def strike(robot: TwinRobot, rng: np.random.Generator) -> None:
        robot.faults = Faults.parse({name: draw(rng) for name, draw in drawn.items()})

    return strike


def _chips(rng: np.random.Generator) -> list[int]:
    return list(rng.choice(16, rng.integers(1, 8), replace=False).tolist())


def _drift(robot: TwinRobot, rng: np.random.Generator) -> None:
    scene = robot.world.scene
    change = 10 ** rng.uniform(-1, 1) * MICROTESLA * rng.standard_normal(scene.offsets.shape)
    robot.world.scene = replace(scene, offsets=scene.offsets + change)


def _lose_a_magnet(robot: TwinRobot, rng: np.random.Generator) -> None:
    scene = robot.world.scene
    robot.world.scene = replace(scene, magnets=(scene.magnets[rng.integers(len(scene.magnets))],))


def _move_the_board(robot: TwinRobot, rng: np.random.Generator) -> None:
    scene = robot.world.scene
    shift = 10 ** rng.uniform(-1.3, 0) * PAIR_MARGIN * rng.uniform(-2, 2, 6)
    robot.world.scene = replace(scene, board_pose=poses.compose(scene.board_pose, shift))


STRIKES: dict[str, Strike] = {
    "none": _faults(),
    **{
        f"1 to 7 chips {kind}": _faults(**{kind: _chips})
        for kind in ("dead", "stuck", "not_finite", "shifted", "spiking")
    },
    **{
        f"board {kind}": _faults(**{kind: lambda rng: True})
        for kind in ("frozen", "silent", "reversed", "tool_away")
    },
    "wrong unit": _faults(gain=lambda rng: rng.choice([1e-3, 1e-2, 0.1, 10, 100])),
    "uniform field": _faults(uniform=lambda rng: tuple(10 * MICROTESLA * rng.standard_normal(3))),
    "arm fails": _faults(arm=lambda rng: str(rng.choice(["refuse", "stall", "collide", "drop"]))),
    "offsets drift 0.1 to 10 µT": _drift,
    "one magnet lost": _lose_a_magnet,
    "board moved": _move_the_board,
}


def run(model: Model, rig: Rig, seeds: Sequence[int], announce: Announce) -> Results:
    episodes = defaultdict(list)
    for seed in seeds:
        announce(f"seed {seed}")
        rng = np.random.default_rng(seed)
        for _ in range(EPISODES_A_SEED):
            name = list(STRIKES)[rng.integers(len(STRIKES))]
            episodes[name].append(episode(model, rig, STRIKES[name], rng))
    groups = {name: episodes[name] for name in STRIKES if episodes[name]}
    groups["all"] = [each for group in groups.values() for each in group]
    table = {
        name: {"episodes": len(group)} | {key: sum(e[key] for e in group) for key in group[0]}
        for name, group in groups.items()
    }
    return Results(seeds, {"Random goals with random faults": table})


def episode(model: Model, rig: Rig, strike: Strike, rng: np.random.Generator) -> dict[str, bool]:
    """One goal between random poses. The fault strikes at a random frame, if the run gets there."""
    assert rig.workspace is not None
    twin = TwinRobot(rig, rng)
    world, half = twin.world, rig.workspace.half_widths - PAIR_MARGIN
    start, end = rig.workspace.pose_at(rng.uniform(-half, half, (2, 6)))
    twin.go_to(end)
    target = Target(twin.frames(tasks.TARGET_FRAMES))
    goal = poses.multiply(poses.inverse(world.scene.board_pose), world.true_pose)
    twin.go_to(start)
    path: list[Array] = [world.true_pose]
    strikes = rng.integers(1, LATEST_STRIKE)

    def on_step(record: StepRecord) -> None:
        path.append(world.true_pose)
        if len(path) == strikes + 1 and not record.step.done:
            strike(twin, rng)

    try:
        reached = LocalRobot(twin, model, rng=rng).servo(Goal(targets=(target,)), on_step).reached
    except RefusedError:
        reached = False
    error = poses.between(world.true_pose, poses.multiply(world.scene.board_pose, goal))
    trace = np.array([*path, world.true_pose])
    landing = poses.per_axis(0.1 * MM, 2e-3)  # the arm's own scatter and rounding
    too_long = np.abs(poses.between(trace[:-1], trace[1:])) > rig.arm.step_limit + landing
    return {
        "reached": reached,
        "false reached": reached and is_beyond_tolerance(poses.magnitude(error), 1.5),
        "guard violations": bool(
            too_long.any() or any(np.any(envelope.excess(rig, pose) > landing) for pose in trace)
        ),
    }
