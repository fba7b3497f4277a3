"""`magservo jog`."""

from typing import Annotated

import typer

from magservo_cli.common import TWIN_RIG, RigOption, console

Millimetres = Annotated[float, typer.Option(metavar="MM", help="Move along this axis.")]
Degrees = Annotated[
    float, typer.Option(metavar="DEGREES", min=-180, max=180, help="Turn about this axis.")
]


def jog(
    x: Millimetres = 0.0,
    y: Millimetres = 0.0,
    z: Millimetres = 0.0,
    rx: Degrees = 0.0,
    ry: Degrees = 0.0,
    rz: Degrees = 0.0,
    tool: Annotated[
        bool, typer.Option("--tool", help="Use the tool's axes, not the arm's, whose z is up.")
    ] = False,
    rig: RigOption = TWIN_RIG,
) -> None:
    """Move the tool within the workspace, and show where it is. With no amount, only show it."""
    import numpy as np

    from magservo_control.ros.robot import connect
    from magservo_core import poses
    from magservo_core.arrays import DEG, MM
    from magservo_core.errors import InputError

    units = poses.per_axis(MM, DEG)
    increment = np.array([x, y, z, rx, ry, rz]) * units
    if not np.isfinite(increment).all():
        raise InputError("Each amount must be a finite number.")
    with connect(rig) as robot:
        pose = robot.pose()
        if increment.any():
            if not tool:
                increment = poses.orientation(pose).inv().apply(increment.reshape(2, 3)).ravel()
            robot.go_to(poses.compose(pose, increment))
            pose = robot.pose()
        workspace = robot.rig.workspace
    console.print(f"Pose: {(pose.round(6) + 0.0).tolist()}")
    if workspace is not None:
        offset = (workspace.offset(pose) / units).round(2) + 0.0
        console.print(
            "From the workspace's centre: x {:.2f}, y {:.2f}, z {:.2f} mm; "
            "{:.2f}°, {:.2f}°, {:.2f}° about the tool's axes.".format(*offset)
        )
