"""`magservo evaluate`."""

from typing import Annotated

import typer

from magservo_cli import __version__, servoing
from magservo_cli.common import TWIN_RIG, RigOption, console, progress_bar


def evaluate(
    rig: RigOption = TWIN_RIG,
    task: Annotated[
        list[str] | None,
        typer.Option(help="reach, spiral or raster; repeat it for several.", show_default="all"),
    ] = None,
    profile: servoing.ProfileOption = "default",
    speed: servoing.SpeedOption = None,
    starts: Annotated[int, typer.Option(min=1, max=12, help="How many of the starts.")] = 12,
    scale: servoing.ScaleOption = 1.0,
    frames: servoing.FramesOption = None,
) -> None:
    """Run the paper's protocol about the workspace's centre: 12 starts, spiral and raster.

    It teaches its own targets and saves every trial. The exit code is 1 if any was not reached.
    """
    from magservo_bench.report.scores import score
    from magservo_control.ros.robot import connect
    from magservo_control.workflows import evaluate as workflow
    from magservo_control.workflows.runs import Run
    from magservo_control.workflows.teach import teach_path
    from magservo_core.arrays import MM
    from magservo_core.store import Store

    store, names, speed = Store(rig), task or workflow.TASKS, speed and speed * MM
    planned = workflow.plan_tasks(store.rig, names, starts, scale, frames)
    trials = [name for each in planned for name in each.starts]
    options = {"profile": profile, "speed": speed, "scale": scale, "frames": frames}
    with connect(rig) as robot:
        run = Run.start(store, "evaluate", trials, options, __version__)
        console.print(f"Saving the run in {run.folder}.")
        for each in planned:
            with progress_bar(f"Teaching the {each.name}", len(each.path)) as update:
                taught = teach_path(robot, each.path, store.background(), each.frames, update)
            with servoing.live_steps(len(each.path)) as show:
                for name, outcome in workflow.run_trials(
                    robot, run, each, taught, store.background(), show
                ):
                    servoing.show_outcome(name, outcome)
    scores = score(run)
    console.print(*scores.lines(), sep="\n")
    console.print(f"For the page and the figures: magservo report {run.folder}")
    if not scores.all_reached:
        raise typer.Exit(1)
