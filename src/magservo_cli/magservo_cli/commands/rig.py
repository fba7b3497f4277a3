"""`magservo rig`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from magservo_cli.common import ForceOption, console
from magservo_core.errors import InputError

_Pose = tuple[float, float, float, float, float, float, float]


def rig(
    output: Annotated[Path, typer.Argument(metavar="RIG.yaml", help="The file to write.")],
    address: Annotated[str | None, typer.Option(help="The RealMan controller's address.")] = None,
    arm_port: Annotated[int, typer.Option(help="Its TCP port.")] = 8080,
    pose: Annotated[
        _Pose | None,
        typer.Option(metavar="X Y Z QX QY QZ QW", help="For any other arm: its pose, in metres."),
    ] = None,
    twin: Annotated[bool, typer.Option("--twin", help="A simulated rig, to rehearse on.")] = False,
    height: Annotated[
        float | None, typer.Option(metavar="MM", help="Of the tool point above the board's top.")
    ] = None,
    radius: Annotated[
        float | None, typer.Option(metavar="MM", help="From the tool point to the fixture's edge.")
    ] = None,
    magnets: Annotated[int, typer.Option(help="Magnets on the tool.")] = 2,
    port: Annotated[str | None, typer.Option(metavar="DEVICE", help="The board's port.")] = None,
    rows: Annotated[int, typer.Option(help="Rows of chips.")] = 4,
    cols: Annotated[int, typer.Option(help="Columns of chips.")] = 4,
    pitch: Annotated[float, typer.Option(metavar="MM", help="Distance between chips.")] = 60,
    force: ForceOption = False,
) -> None:
    """Write a commented rig file, with the workspace around the arm's present pose.

    First put the tool over the middle of the board, which must be level in the arm's frame.
    Nothing moves. It asks for the height and the radius if they are not given.
    """
    import numpy as np

    from magservo_control.workflows.new_rig import around, rehearsal
    from magservo_core.arrays import MM
    from magservo_core.files import check_free
    from magservo_core.rig import Rig, save_rig

    if [address is not None, pose is not None, twin].count(True) != 1:
        raise InputError("Give one of --address (a RealMan arm), --pose (any other) and --twin.")
    check_free(output, force)
    if height is None:
        height = typer.prompt("Height of the tool point above the board's top, in mm", type=float)
    if radius is None:
        question = "Distance from the tool point to the farthest part of the fixture, in mm"
        radius = typer.prompt(question, type=float)
    for name, size in ("radius", radius), ("pitch", pitch):
        if not 1 <= size <= 500:
            raise InputError(f"The {name} must be from 1 to 500 mm, not {size:g}.")
    board = {"rows": rows, "cols": cols, "pitch": pitch * MM, "port": port}
    draft = Rig.parse(
        {
            "name": _name_from(output),
            "board": board | {"format": "csv", "unit": "gauss", "baud": 115200, "rate": 20},
            "tool": {"magnets": magnets, "radius": radius * MM},
        },
        "The options",
    )
    if twin:
        made = rehearsal(draft, height * MM)
    elif pose is not None:
        topics = {"command_topic": "target_pose", "feedback_topic": "current_pose"}
        made = around(
            draft.replace(arm={"driver": "topics", **topics}), np.array(pose), height * MM
        )
    else:
        from magservo_arm.connection import connect

        draft = draft.replace(arm={"address": address, "port": arm_port})
        with connect(draft) as arm:
            reading = arm.reading()
        frames = {
            "tool_frame": reading.tool_frame.tolist(),
            "work_frame": reading.work_frame.tolist(),
        }
        made = around(draft.replace(arm=draft.arm.replace(**frames)), reading.pose, height * MM)
    save_rig(made, output, force)
    assert made.workspace is not None
    x, y, z = (f"±{reach / MM:.0f}" for reach in made.workspace.reach)
    console.print(
        f"Wrote {output}. The workspace is {x}, {y} and {z} mm, and ±20°, about this pose."
    )
    if not twin:
        console.print("Read it through, and set the board's format. Then run `magservo doctor`.")


def _name_from(path: Path) -> str:
    """The file's name, made fit to be a ROS namespace."""
    name = re.sub(r"\W", "_", path.stem, flags=re.ASCII)
    return (name if name[:1].isalpha() else f"rig_{name}")[:40]
