"""`magservo collect`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from magservo_cli.common import TWIN_RIG, ForceOption, RigOption, console, progress_bar
from magservo_core.errors import InputError


def collect(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="BAG", help="The bag's folder.")
    ],
    poses: Annotated[
        int, typer.Option(help="Settled poses in all. 500 are enough for `train --prior`.")
    ] = 10_000,
    resume: Annotated[bool, typer.Option("--resume", help="Continue an earlier bag.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="Picks the walks.")] = 0,
    rig: RigOption = TWIN_RIG,
    force: ForceOption = False,
) -> None:
    """Move the tool all over the workspace, and record a rosbag2 to train on.

    Ctrl-C stops the arm and keeps what was recorded.
    """
    from magservo_control.ros.robot import connect
    from magservo_control.workflows import collect as workflow
    from magservo_core.store import Store

    background = Store(rig).background()
    if background is None:
        raise InputError("Take the background first: `magservo park`, `background`, then `home`.")
    with connect(rig) as robot, progress_bar("Collecting") as update:
        result = workflow.collect(
            robot,
            output,
            poses,
            background,
            seed,
            resume,
            force,
            epoch=time.time() - robot.now(),
            progress=lambda done, due: update(done / due, f"Collecting: {done:,} of {due:,}"),
        )
    for reason, count in result.cut_short.most_common(5):
        console.print(f"{count} walks ended early: {reason}")
    console.print(f"{output} holds {result.poses:,} poses.")
