"""`magservo bench stream`: continuous mode, with a lagging arm and a late board."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from magservo_bench.report.errors import path_errors, pose_error
from magservo_bench.report.figures import track_figure
from magservo_bench.results import Announce, Results
from magservo_bench.trials import Trial, error_columns
from magservo_control import Servo, ServoSettings, Target
from magservo_core import envelope, poses, tasks
from magservo_core.arrays import DEG, MM, Array
from magservo_core.rig import Rig
from magservo_model import Model
from magservo_sim.robot import TwinRobot

SPEED = 15 * MM
LAG = DELAY = 0.05
BREATHING_SECONDS = 40
CATCH_UP_SECONDS = 2
Motion = Callable[[float], Array]
"""The board's shift from its place, (3,), at a time."""


def run(model: Model, rig: Rig, seeds: Sequence[int], announce: Announce) -> Results:
    results = Results(seeds)
    table = results.tables["Paths: error from the nearest point, on every frame"] = {}
    for path in tasks.PATHS:
        announce(path)
        trials = [stream_path(model, rig, path, seed) for seed in seeds]
        table[path] = summarise_streams(rig, trials)
        shown = trials[0]
        errors = path_errors(shown.goals, shown.path, shown.waypoints)
        title = f"{path.capitalize()}, continuous mode (simulated)"
        results.figures[f"stream_{path}"] = track_figure(
            shown.goals, shown.path, errors, title, "Frame"
        )
    announce("breathing")
    results.tables["Holding a target on a breathing board"] = {
        "any direction": summarise_holds(rig, [hold_breathing(model, rig, seed) for seed in seeds])
    }
    return results


def stream_path(model: Model, rig: Rig, path: str, seed: int) -> Trial:
    assert rig.workspace is not None
    places = tasks.PATHS[path](np.array(rig.workspace.centre), tasks.SPACING)
    return _stream(
        model, rig, places, tasks.WAYPOINT_FRAMES, np.random.default_rng(seed), None, 120
    )


def hold_breathing(model: Model, rig: Rig, seed: int, seconds: float = BREATHING_SECONDS) -> Trial:
    assert rig.workspace is not None
    rng, place = np.random.default_rng(seed), np.array([rig.workspace.centre])
    return _stream(model, rig, place, tasks.TARGET_FRAMES, rng, _breathing(rng), seconds)


def _breathing(rng: np.random.Generator) -> Motion:
    """10 mm peak to peak at 0.25 Hz, along any line; depth and length vary by 20 % a breath."""
    direction = rng.standard_normal(3)
    direction /= np.linalg.norm(direction)
    depths, lengths = np.array([[10 * MM], [4.0]]) * rng.uniform(0.8, 1.2, (2, 100))
    ends = np.concatenate([[0], np.cumsum(lengths)])

    def shift(time: float) -> Array:
        breath, phase = divmod(np.interp(time, ends, np.arange(len(ends))), 1)
        return direction * depths[int(breath)] * np.sin(np.pi * phase) ** 2

    return shift


def _stream(
    model: Model,
    rig: Rig,
    places: Array,
    frames: int,
    rng: np.random.Generator,
    motion: Motion | None,
    seconds: float,
) -> Trial:
    """The trial's path is given as if the board had stood still."""
    rig = rig.replace(arm=rig.arm.replace(lag=LAG), board=rig.board.replace(delay=DELAY))
    robot = TwinRobot(rig, rng)
    world, still = robot.world, robot.world.scene
    targets, goals = [], []
    for place in places:
        robot.go_to(place)
        targets.append(Target(robot.frames(frames)))
        goals.append(world.true_pose)
    robot.go_to(places[0])

    def feasible(increment: Array) -> bool:
        return envelope.refusal(rig, robot.pose(), increment) is None

    servo = Servo(model, settings=ServoSettings.for_rig(rig), rng=rng, feasible=feasible)
    servo.start(targets, speed=SPEED, hold=motion is not None)
    path, fields, waypoints, pose, shift = [], [], [], robot.pose(), np.zeros(7)
    for frame in range(1, round(seconds * rig.board.rate)):
        if motion:
            shift[:3] = motion(frame / rig.board.rate)
            world.scene = replace(still, board_pose=still.board_pose + shift)
        fields.append(robot.next_frame())
        pose, before = robot.pose(), pose
        step = servo.step(fields[-1], poses.between(before, pose), robot.now())
        path.append(world.true_pose - shift)
        waypoints.append(step.waypoint)
        if step.done:
            break
        robot.stream(step.increment)
    return Trial(
        np.array(goals), np.array(path), np.array(fields), np.array(waypoints), frame, step
    )


def summarise_streams(rig: Rig, trials: Sequence[Trial]) -> dict[str, Any]:
    """The speed is the path's length over the whole run, with its start and its final judgement."""
    errors = np.vstack([path_errors(trial.goals, trial.path, trial.waypoints) for trial in trials])
    length = sum(np.linalg.norm(np.diff(t.goals[:, :3], axis=0), axis=1).sum() for t in trials)
    return {
        **error_columns(poses.magnitude(errors)),
        "speed mm/s": length / MM / (len(errors) / rig.board.rate),
        "reached": sum(trial.last.reached for trial in trials),
        "trials": len(trials),
    }


def summarise_holds(rig: Rig, trials: Sequence[Trial]) -> dict[str, Any]:
    first = round(CATCH_UP_SECONDS * rig.board.rate)
    errors = np.vstack([pose_error(trial.goals[0], trial.path[first:]) for trial in trials])
    length, angle = np.sqrt(np.mean(poses.magnitude(errors) ** 2, axis=0))
    return {
        "RMS mm": length / MM,
        "RMS °": angle / DEG,
        "held to the end": sum(not trial.last.done for trial in trials),
        "trials": len(trials),
    }
