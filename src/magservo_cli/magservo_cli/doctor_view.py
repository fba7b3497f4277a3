"""How `magservo doctor` shows what it found."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from magservo_arm.probe import ProbeMove
from magservo_core.arrays import DEG, MICROTESLA, MM
from magservo_core.poses import AXES
from magservo_core.readout import describe_move, describe_size
from magservo_core.rig import Board
from magservo_sensor.probe.checkup import Checkup, ChipHealth
from magservo_sensor.probe.response import Response

_ADVICE = {
    "go higher": "Go higher: the chips may saturate lower in the workspace.",
    "go lower": "Go lower: the chips have range to spare, and accuracy improves fast.",
    "stay": "This height is good.",
}


def installation(found: Mapping[str, Any]) -> Text:
    ros = "found" if found["ros"] else "not found (only the nodes need it)"
    torch = "found" if found["torch"] else "not found (only training needs it)"
    versions = f"MagServo {found['magservo']} on Python {found['python']}"
    return Text(f"{versions}\nROS 2: {ros}\nPyTorch: {torch}")


def board(settings: Board, checkup: Checkup) -> RenderableType:
    """The grid of chips, or the raw bytes if there are no frames."""
    if checkup.raw:
        return _raw_bytes(checkup.raw)
    if not checkup.chips:
        return Group()
    grid = Table(box=box.ROUNDED, show_header=False, show_lines=True)
    cells = [_chip(index, chip) for index, chip in enumerate(checkup.chips)]
    for start in range(0, len(cells), settings.cols):
        grid.add_row(*cells[start : start + settings.cols])
    summary = f"{checkup.frames} frames at {checkup.rate:.1f} Hz, {checkup.lost} lost"
    notes = (Text(note, style="yellow") for note in checkup.notes)
    return Group(Text(f"{summary}. Each chip's field ± noise, in µT:"), grid, *notes)


def moves(made: Sequence[ProbeMove]) -> Table:
    table = Table("Axis", box=box.SIMPLE_HEAD)
    for heading in ("Commanded", "Measured", "Miss"):
        table.add_column(heading, justify="right")
    for move in made:
        axis = AXES.index(move.axis)
        size, unit = (MM, " mm") if axis < 3 else (DEG, "°")
        along = (f"{part[axis] / size:+.3f}{unit}" for part in (move.commanded, move.measured))
        table.add_row(move.axis, *along, describe_move(move.measured - move.commanded, 3))
    return table


def response(found: Response) -> Group:
    table = Table.grid(padding=(0, 2))
    table.add_row("Settling time", f"{1e3 * found.settle:.0f} ms")
    table.add_row("Sensor delay", f"{1e3 * found.delay:.0f} ms")
    table.add_row("Saturation", f"the strongest reading is {found.saturation:.0%} of full scale")
    table.add_row("Error of one frame", describe_size(found.frame_error))
    best = describe_size(found.reach_error)
    table.add_row("Accuracy to expect", f"{best} at best, from noise alone")
    if found.unseen:
        table.add_row("Too weak to measure", f"{found.unseen} of 6 directions, left out above")
    return Group(table, Text(_ADVICE[found.advice], style="bold"))


def verdict(problems: Sequence[str]) -> Text:
    if not problems:
        return Text("Healthy.", style="bold green")
    return Text("\n").join(Text.assemble(("Problem: ", "bold red"), text) for text in problems)


def _chip(index: int, chip: ChipHealth) -> Text:
    figures = f"{chip.strength / MICROTESLA:.4g} ± {chip.noise / MICROTESLA:.2g}"
    return Text(f"{index} {chip.state}\n{figures}", style="green" if chip.state == "ok" else "red")


def _raw_bytes(data: bytes) -> Text:
    lines = ["The latest bytes:"]
    for start in range(0, len(data), 16):
        row = data[start : start + 16]
        text = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
        lines.append(f"  {row.hex(' '):<48} {text}")
    return Text("\n".join(lines))
