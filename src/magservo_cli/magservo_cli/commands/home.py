"""`magservo home`."""

from typing import Annotated

import typer

from magservo_cli.common import TWIN_RIG, RigOption, console


def home(
    rig: RigOption = TWIN_RIG,
    from_outside: Annotated[
        bool,
        typer.Option(
            "--from-outside",
            help="Allow a slow, straight move from outside the workspace. Check that it is clear.",
        ),
    ] = False,
) -> None:
    """Move the tool to the workspace's centre; from its parking place, back along the route."""
    from magservo_control.ros.robot import connect

    with connect(rig) as robot:
        robot.home(from_outside)
    console.print("The tool is at the workspace's centre.")
