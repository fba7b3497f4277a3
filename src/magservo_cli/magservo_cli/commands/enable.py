"""`magservo enable`."""

from typing import Annotated

import typer

from magservo_cli.common import TWIN_RIG, RigOption, console


def enable(
    rig: RigOption = TWIN_RIG,
    off: Annotated[
        bool, typer.Option("--off", help="Forbid motion, so that you can move the arm by hand.")
    ] = False,
) -> None:
    """Allow the arm to move. A real arm needs this after every launch and every reset."""
    from magservo_arm.ros import services
    from magservo_core.rig import load_rig

    services.enable(load_rig(rig), not off)
    console.print("The arm is disabled." if off else "The arm is enabled, and moves on command.")
