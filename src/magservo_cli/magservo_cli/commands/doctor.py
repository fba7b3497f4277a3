"""`magservo doctor`: checks the install, the board and, on request, the arm."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from magservo_cli.common import (
    TWIN_RIG,
    ForceOption,
    JsonOption,
    RigOption,
    console,
    progress_bar,
    write_json,
)
from magservo_core.errors import DeviceError, InputError, MagServoError

if TYPE_CHECKING:
    from magservo_arm.probe import ProbeMove
    from magservo_core.rig import Rig
    from magservo_sensor.probe.checkup import Checkup
    from magservo_sensor.probe.listener import Listener

_REPORT_VERSION = 1
_REFRESH = 0.25


def doctor(
    rig: RigOption = TWIN_RIG,
    port: Annotated[
        Path | None,
        typer.Option(metavar="DEVICE", readable=False, help="Read this port, not the rig's."),
    ] = None,
    json_file: JsonOption = None,
    seconds: Annotated[float, typer.Option(min=0.5, max=60, help="Sampling time.")] = 3.0,
    move: Annotated[
        bool, typer.Option("--move", help="Move the arm 1 mm and 1° on each axis, and time it.")
    ] = False,
    pause: Annotated[
        float, typer.Option(min=0.5, max=10, help="Seconds to watch after each move.")
    ] = 2.0,
    yes: Annotated[bool, typer.Option("--yes", help="Move a real arm without asking.")] = False,
    force: ForceOption = False,
) -> None:
    """Check the install, the port and each chip. It exits with 0 only if all is well.

    In a terminal it shows the chips live until Ctrl-C; otherwise, and with --json or --move, it
    samples for a few seconds. --move also saves the settling time and the board's delay to the rig
    file. It needs no ROS, and the nodes must not be running.
    """
    from magservo_cli import doctor_view as view
    from magservo_cli.installation import inspect_installation
    from magservo_core.files import check_free
    from magservo_core.rig import load_rig
    from magservo_sensor.probe.listener import listening

    if json_file:
        check_free(json_file, force)
    report: dict[str, Any] = {"installation": inspect_installation()}
    console.print(view.installation(report["installation"]))
    problems = [f"{name} is not installed." for name in report["installation"]["missing"]]
    try:
        settings = load_rig(rig)
        if move:
            _allow_motion(settings, yes)
        with _device(settings, port) as device, listening(settings.board, device) as listener:
            report |= {"port": str(device), "simulated": settings.simulated and not port}
            console.print(f"Port {device}: open{' (the twin)' if report['simulated'] else ''}")
            checkup = listener.sample(seconds)
            if console.is_terminal and not (json_file or move):
                checkup = _show_live(settings, listener, checkup, seconds)
            console.print(view.board(settings.board, checkup))
            report["board"] = asdict(checkup) | {"raw": checkup.raw.hex(" ")}
            problems += report["board"].pop("problems")
            if move and not problems:
                report["arm"] = {}
                _check_arm(settings, rig, listener, pause, report["arm"])
    except MagServoError as error:
        problems.append(str(error))

    console.print(view.verdict(problems))
    if json_file:
        head = {"version": _REPORT_VERSION, "healthy": not problems, "problems": problems}
        write_json(json_file, head | report, force)
    if problems:
        raise typer.Exit(1)


def _allow_motion(rig: Rig, yes: bool) -> None:
    from magservo_core.envelope import missing

    if absent := missing(rig):
        raise InputError(f"--move needs {', '.join(absent)} in the rig file.")
    if not (rig.simulated or yes):
        typer.confirm(f"The arm at {rig.arm.address} will move 1 mm and 1°. Go on?", abort=True)


@contextmanager
def _device(rig: Rig, port: Path | None) -> Iterator[Path]:
    """The port to read. A twin that is not running is started for the purpose."""
    import numpy as np

    from magservo_core.twin_link import TwinLink
    from magservo_sensor.port import port_of

    if rig.board.format == "topic":
        raise InputError(
            "board.format is `topic`, so there is no port to check. Launch the nodes and read "
            "/diagnostics."
        )
    with ExitStack() as stack:
        if rig.simulated and port is None:
            try:
                TwinLink(rig).wait(timeout=0)
            except DeviceError:
                from magservo_sim.devices import TwinDevices

                stack.enter_context(TwinDevices(rig, np.random.default_rng(0)))
        yield port or port_of(rig)


def _show_live(rig: Rig, listener: Listener, checkup: Checkup, seconds: float) -> Checkup:
    from rich.console import Group
    from rich.live import Live

    from magservo_cli import doctor_view as view

    with suppress(KeyboardInterrupt), Live(console=console, transient=True) as live:
        while True:
            board, verdict = view.board(rig.board, checkup), view.verdict(checkup.problems)
            live.update(Group(board, verdict, "Press Ctrl-C to finish."))
            time.sleep(_REFRESH)
            checkup = listener.recent(seconds)
    return checkup


def _check_arm(
    rig: Rig, path: Path, listener: Listener, pause: float, report: dict[str, Any]
) -> None:
    """Probe the arm, filling in `report` as far as the check gets."""
    from magservo_arm.connection import connect
    from magservo_arm.probe import probe
    from magservo_cli import doctor_view as view
    from magservo_core.rig import update_rig
    from magservo_sensor.probe.response import measure

    with connect(rig) as arm:
        arm.enable()
        readings, moves = listener.watch(_with_progress(probe(arm)), pause)
    report["moves"] = [
        {"axis": move.axis, "commanded": move.commanded, "measured": move.measured}
        for move in moves
    ]
    console.print(view.moves(moves))
    response = measure(rig, readings, moves, pause)
    report |= asdict(response)
    console.print(view.response(response))
    if path.resolve() != TWIN_RIG.resolve():
        update_rig(path, {"arm": {"settle": response.settle}, "board": {"delay": response.delay}})
        console.print(f"Saved arm.settle and board.delay to {path}.")


def _with_progress(moves: Iterator[ProbeMove]) -> Iterator[ProbeMove]:
    with progress_bar("Moving the arm", total=12) as update:
        for made, move in enumerate(moves, start=1):
            yield move
            update(made)
