"""`magservo stop`."""

from pathlib import Path
from typing import Annotated

import typer

from magservo_cli.common import console
from magservo_core.errors import DeviceError


def stop(
    rig: Annotated[
        Path | None,
        typer.Option(metavar="RIG.yaml", help="The rig file.", show_default="every running rig"),
    ] = None,
) -> None:
    """Stop the arm until `magservo reset`. It takes a second to start: it is no emergency stop."""
    from magservo_arm.ros import services
    from magservo_core.rig import load_rig

    if rig is not None:
        services.stop(load_rig(rig))
        console.print("Stopped the arm.")
        return
    problems = []
    for namespace, problem in services.stop_all():
        console.print(f"{namespace}: {problem or 'stopped.'}")
        problems.append(problem)
    if not problems or any(problems):
        what = "Not every arm was stopped" if problems else "No driver is running"
        raise DeviceError(f"{what}. If an arm is moving, press its emergency stop.")
