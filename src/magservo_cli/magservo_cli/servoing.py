"""Options and display of the commands that teach and servo."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.live import Live
from rich.text import Text

from magservo_cli import __version__
from magservo_cli.common import console
from magservo_core.errors import InputError

if TYPE_CHECKING:
    from magservo_control.goal import OnStep, Outcome, StepRecord

NameArgument = Annotated[str, typer.Argument(help="The name that it was taught under.")]
ProfileOption = Annotated[str, typer.Option(help="The controller: default, or paper.")]
ToleranceOption = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="MM DEGREES", help="What counts as reached.", show_default="0.5 0.75"),
]
SpeedOption = Annotated[
    float | None, typer.Option(metavar="MM/S", help="Correct while moving, at this speed.")
]
HoldOption = Annotated[bool, typer.Option("--hold", help="Stay on the target until Ctrl-C.")]
SingleStepOption = Annotated[bool, typer.Option("--single-step", help="Make one move, then end.")]
ScaleOption = Annotated[float, typer.Option(help="Shrinks or grows the paper's tasks.")]
FramesOption = Annotated[
    int | None,
    typer.Option(
        min=1, max=1000, help="Frames to keep at a pose.", show_default="40; 20 at a waypoint"
    ),
]

_LINE_PERIOD = 1.0


def servo_to(
    name: str,
    rig: Path,
    command: str,
    profile: str,
    tolerance: tuple[float, float] | None,
    speed: float | None,
    hold: bool,
    single_step: bool,
) -> None:
    """Run one goal on the live graph, and save it. Fail unless it ends as was asked."""
    from magservo_control.goal import Goal
    from magservo_control.ros.robot import connect
    from magservo_control.workflows.runs import Run
    from magservo_core.arrays import DEG, MM
    from magservo_core.store import Store

    store = Store(rig)
    taught = store.taught(name)
    if command == "reach" and len(taught.poses) > 1:
        raise InputError(f"'{name}' is a path. Use `magservo follow {name}`.")
    options: dict[str, Any] = {
        "name": name,
        "profile": profile,
        "tolerance": tolerance and (tolerance[0] * MM, tolerance[1] * DEG),
        "speed": speed and speed * MM,
        "hold": hold,
        "single_step": single_step,
    }
    goal = Goal(**options)
    with connect(rig) as robot:
        run = Run.start(store, f"{command}-{name}", [name], options, __version__)
        console.print(f"Saving the run in {run.folder}.")
        with live_steps(len(taught.poses)) as show:
            outcome = run.attempt(robot, goal, taught, store.background(), show)
    show_outcome(name, outcome)
    if outcome.ending not in ("reached", "stepped"):
        raise typer.Exit(1)


@contextmanager
def live_steps(waypoints: int) -> Iterator["OnStep"]:
    """Show the estimated error and the mode: in place on a terminal, else in a line a second."""
    from magservo_core.readout import describe_move

    shown = -_LINE_PERIOD

    def show(record: "StepRecord") -> None:
        nonlocal shown
        step = record.step
        place = f"waypoint {step.waypoint + 1} of {waypoints}  " if waypoints > 1 else ""
        masked = f"  without chips {', '.join(map(str, step.masked))}" if step.masked else ""
        line = (
            f"{record.time:6.1f} s  {place}{step.mode:8}  {describe_move(step.error)} to go{masked}"
        )
        if console.is_terminal:
            live.update(Text(line))
        elif record.time >= shown + _LINE_PERIOD:
            shown = record.time
            console.print(line)

    with Live(console=console, refresh_per_second=8, transient=True) as live:
        yield show


def show_outcome(name: str, outcome: "Outcome") -> None:
    status = outcome.status.removeprefix(outcome.ending).lstrip(":;, ")
    style = "green" if outcome.ending in ("reached", "stepped") else "red"
    line = f"{name}: {outcome.ending} after {len(outcome.steps)} frames"
    console.print(f"{line}: {status}" if status else line, style=style)
