"""The paper's protocol: one target from 12 starts, then the spiral and the raster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from magservo_control.goal import Goal, OnStep, Outcome, ServoRobot
from magservo_control.workflows.readings import check_ready
from magservo_control.workflows.runs import Run
from magservo_control.workflows.teach import centre_of, check_poses, plan_path, scaled
from magservo_core import tasks
from magservo_core.arrays import Array
from magservo_core.errors import InputError, RefusedError
from magservo_core.rig import Rig
from magservo_core.store import Taught

TASKS = ("reach", *tasks.PATHS)


@dataclass(frozen=True, eq=False)
class Task:
    """Poses to teach once, and the named trials that then servo to them, each from its start."""

    name: str
    path: Array
    frames: int
    starts: dict[str, Array]


def plan_tasks(
    rig: Rig,
    names: Sequence[str] = TASKS,
    starts: int = 12,
    scale: float = 1.0,
    frames: int | None = None,
) -> list[Task]:
    """The protocol about the workspace's centre, all checked before anything moves."""
    if unknown := set(names) - set(TASKS):
        raise InputError(f"{min(unknown)!r} is no task. Choose from {', '.join(TASKS)}.")
    centre, planned = centre_of(rig), []
    if "reach" in names:
        places = scaled(tasks.starts(centre)[:starts], centre, scale)
        check_poses(rig, places, "the starts", "Try a smaller --scale.")
        named = {f"start {number}": place for number, place in enumerate(places, 1)}
        planned.append(Task("target", centre[None], frames or tasks.TARGET_FRAMES, named))
    for name in filter(names.__contains__, tasks.PATHS):
        path = plan_path(rig, name, scale)
        planned.append(Task(name, path, frames or tasks.WAYPOINT_FRAMES, {name: path[0]}))
    return planned


def run_trials(
    robot: ServoRobot,
    run: Run,
    task: Task,
    taught: Taught,
    background: Array | None,
    on_step: OnStep | None = None,
) -> Iterator[tuple[str, Outcome]]:
    """Run a taught task's trials with the run's options, yielding each name and outcome.

    A trial that misses its target counts, and the next one starts. A cancel, or a fault of the
    board or the arm, raises an error before anything else moves.
    """
    options = run.manifest.options
    speed = options.get("speed") if len(task.path) > 1 else None
    goal = Goal(taught.targets, profile=options["profile"], speed=speed)
    for name, start in task.starts.items():
        check_ready(robot, background)
        robot.go_to(start)
        outcome = run.attempt(robot, goal, taught, background, on_step)
        yield name, outcome
        if outcome.ending == "cancelled":
            raise RefusedError(f"The run was cancelled. Its trials so far are in {run.folder}.")
