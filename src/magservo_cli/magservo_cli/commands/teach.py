"""`magservo teach`."""

from typing import Annotated

import typer

from magservo_cli.common import TWIN_RIG, ForceOption, RigOption, console, progress_bar
from magservo_cli.servoing import FramesOption, ScaleOption


def teach(
    name: Annotated[str, typer.Argument(help="The name to store it under.")],
    path: Annotated[
        str | None,
        typer.Option(
            metavar="spiral|raster|POSES.csv",
            help="Drive along this path, and teach each waypoint.",
            show_default="a target at the present pose",
        ),
    ] = None,
    scale: ScaleOption = 1.0,
    frames: FramesOption = None,
    rig: RigOption = TWIN_RIG,
    force: ForceOption = False,
) -> None:
    """Store the field at the present pose as a target or, with --path, at each pose of a path."""
    from magservo_control.ros.robot import connect
    from magservo_control.workflows.teach import plan_path, teach_path, teach_target
    from magservo_core import tasks
    from magservo_core.files import check_free
    from magservo_core.store import Store

    store = Store(rig)
    check_free(store.taught_path(name), force)
    poses = None if path is None else plan_path(store.rig, path, scale)
    with connect(rig) as robot:
        if poses is None:
            taught = teach_target(robot, store.background(), frames or tasks.TARGET_FRAMES)
        else:
            with progress_bar("Teaching", len(poses)) as update:
                count = frames or tasks.WAYPOINT_FRAMES
                taught = teach_path(robot, poses, store.background(), count, update)
    store.save_taught(name, taught, force)
    kind = "a target" if poses is None else f"a path of {len(poses)} waypoints"
    console.print(f"Taught '{name}', {kind}.")
