"""`magservo background`."""

from typing import Annotated

import typer

from magservo_cli.common import TWIN_RIG, RigOption, console


def background(
    rig: RigOption = TWIN_RIG,
    frames: Annotated[int, typer.Option(min=20, max=10_000, help="Frames to average.")] = 200,
    accept: Annotated[
        bool, typer.Option("--accept", help="Keep it even if it looks like a magnet's.")
    ] = False,
) -> None:
    """Measure and save the field without the magnets. Run `magservo park` first.

    Nothing moves. Take it again whenever the room or the chips have changed: models and taught
    targets stay valid.
    """
    import numpy as np

    from magservo_control.ros.robot import connect
    from magservo_control.workflows.background import take_background
    from magservo_core.arrays import MICROTESLA
    from magservo_core.errors import InputError
    from magservo_core.store import Store

    store = Store(rig)
    try:
        previous = store.background()
    except InputError:  # damaged, or of another board: the very reason to take it again
        previous = None
    with connect(rig) as robot:
        console.print(
            f"Averaging for {frames / store.rig.board.rate:.0f} s. Keep everything still."
        )
        field = take_background(robot, previous, frames, accept)
    store.save_background(field)
    strength = np.linalg.norm(np.nanmean(field, axis=0)) / MICROTESLA
    console.print(f"Saved the background: {strength:.0f} µT on average.")
    if previous is not None:
        change = np.sqrt(np.nanmean((field - previous) ** 2)) / MICROTESLA
        console.print(f"It differs from the last one by {change:.2f} µT RMS.")
    if invalid := np.flatnonzero(np.isnan(field).any(axis=1)).tolist():
        console.print(
            f"Chips {invalid} gave no valid readings, and will be left out.", style="yellow"
        )
