"""`magservo park`."""

from pathlib import Path
from typing import Annotated

import typer

from magservo_cli.common import TWIN_RIG, ForceOption, RigOption, console
from magservo_core.errors import InputError


def park(
    rig: RigOption = TWIN_RIG,
    teach: Annotated[
        bool, typer.Option("--teach", help="Record the route while you move the arm by hand.")
    ] = False,
    force: ForceOption = False,
) -> None:
    """Move the tool away from the board, along a taught route. `magservo home` brings it back."""
    from magservo_control.ros.robot import connect

    if teach:
        _teach(rig, force)
        return
    with connect(rig) as robot:
        robot.park()
    console.print("The tool is parked.")


def _teach(path: Path, force: bool) -> None:
    from magservo_arm.ros import services
    from magservo_control.ros.robot import connect
    from magservo_core import envelope
    from magservo_core.rig import load_rig, update_rig

    rig = load_rig(path)
    if rig.arm.park and not force:
        raise InputError(f"{path} has a parking route already. Pass --force to replace it.")
    services.enable(rig, False)
    console.print(
        "The driver is disabled. Move the arm away with its own controls, and keep a waypoint at "
        "each corner. The route runs straight from the workspace's centre through each in turn."
    )
    route: list[list[float]] = []
    with connect(path) as robot:
        while typer.confirm(f"Keep the present pose as waypoint {len(route) + 1}?", default=True):
            pose = robot.pose()
            if too_low := envelope.clearance_refusal(rig, pose):
                console.print(f"Not kept. {too_low}")
            else:
                route.append(pose.round(6).tolist())
    if not route:
        raise InputError("No waypoint was kept, so the rig file is unchanged.")
    update_rig(path, {"arm": {"park": route}})
    console.print(
        f"Wrote arm.park to {path}. Restart `magservo up`; then `magservo enable` and "
        "`magservo home` bring the tool back along the route."
    )
