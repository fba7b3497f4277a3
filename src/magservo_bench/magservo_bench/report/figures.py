"""Figures like the paper's Figs. 4 and 5, over plain arrays in SI units.

Each function returns a matplotlib figure that belongs to no window. Say in the `title` when the
data is simulated.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from magservo_core import poses
from magservo_core.arrays import DEG, MICROTESLA, MM, Array
from magservo_core.files import replacing

# Okabe and Ito's colours, which stay distinct in print and to colour-blind readers.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
_WIDTH = 10.0
_QUANTITIES = (("Position", "mm", MM), ("Orientation", "°", DEG))


def reach_figure(
    paths: Sequence[Array],
    errors: Sequence[Array],
    target: Array,
    reached: Sequence[bool],
    title: str = "",
) -> Figure:
    """Trials toward one target: each one's poses (n, 7) and errors (n, 6), frame by frame."""
    figure, space, plots = _three_panels(title)
    labels = {True: "reached", False: "not reached"}
    for path, error, success in zip(paths, errors, reached, strict=True):
        colour, points = BLUE if success else RED, (path[:, :3] - target[:3]) / MM
        space.plot(*points.T, color=colour, linewidth=1, label=labels.pop(success, None))
        space.scatter(*points[0], color=colour, s=12)
        for plot, size, (_, _, scale) in zip(
            plots, poses.magnitude(error).T, _QUANTITIES, strict=True
        ):
            plot.plot(size / scale, color=colour, linewidth=0.8, alpha=0.7)
    space.scatter(0, 0, 0, color=ORANGE, marker="*", s=120, label="target")
    _finish_space(space, "Paths, from the target")
    for plot, (name, unit, _) in zip(plots, _QUANTITIES, strict=True):
        plot.set_yscale("symlog", linthresh=0.1)  # linear near zero, which an arm can report
        plot.set_ylim(0, max(1, plot.get_ylim()[1]))
        plot.yaxis.set_major_formatter("{x:g}")
        plot.set(xlabel="Frame", ylabel=f"Error ({unit})", title=name)
    return figure


def track_figure(
    reference: Array, executed: Array, errors: Array, title: str = "", along: str = "Waypoint"
) -> Figure:
    """A path's reference (k, 7) and executed (n, 7) poses, and its errors (m, 6) axis by axis."""
    figure, space, plots = _three_panels(title)
    middle = (reference[:, :3].min(axis=0) + reference[:, :3].max(axis=0)) / 2
    space.plot(*((reference[:, :3] - middle) / MM).T, color=ORANGE, linewidth=3, label="reference")
    space.plot(*((executed[:, :3] - middle) / MM).T, color=BLUE, linewidth=0.9, label="executed")
    _finish_space(space, "Path, from its middle")
    for plot, part, (name, unit, scale) in zip(
        plots, np.hsplit(errors, 2), _QUANTITIES, strict=True
    ):
        for values, axis, colour in zip(part.T, "xyz", (RED, GREEN, BLUE), strict=True):
            plot.plot(values / scale, color=colour, linewidth=0.8, label=axis)
        plot.margins(y=0.2)
        plot.legend(ncols=3, frameon=False, loc="upper center", handlelength=1, columnspacing=1)
        plot.set(xlabel=along, ylabel=f"Error ({unit})", title=name)
    return figure


def field_figure(
    fields: Array, labels: Sequence[str], shape: tuple[int, int], title: str = ""
) -> Figure:
    """Heat maps of field strength, for frames (n, sensors, 3) less their background.

    The last frame is the target; a second row shows how far each other frame is from it.
    `shape` is the board's rows and columns. An invalid chip is left blank.
    """
    figure = _figure(title, height=3.9)
    grid = figure.subplots(2, len(fields), squeeze=False)
    rows = (
        ("|B| (µT)", fields, "viridis"),
        ("|B − target| (µT)", fields[:-1] - fields[-1], "magma"),
    )
    for plots, (name, vectors, colours) in zip(grid, rows, strict=True):
        strength = np.linalg.norm(vectors, axis=-1).reshape(-1, *shape) / MICROTESLA
        scale = Normalize(0, np.nanmax(strength, initial=1e-3))
        for plot, values in zip(plots, strength, strict=False):
            image = plot.imshow(values, cmap=colours, norm=scale, origin="lower")
            plot.set(xticks=[], yticks=[])
        figure.colorbar(image, ax=plots, label=name, pad=0.02, aspect=12)
    for plot, label in zip(grid[0], labels, strict=True):
        plot.set_title(label, fontsize="medium", parse_math=False)
    grid[1, -1].set_axis_off()
    return figure


def save_figure(figure: Figure, path: Path, overwrite: bool = False) -> None:
    """Save in the format that the suffix names, with fonts that publishers accept."""
    with mpl.rc_context({"pdf.fonttype": 42}), replacing(path, overwrite) as draft:
        figure.savefig(draft, dpi=150)


def _figure(title: str, height: float) -> Figure:
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    if title:
        figure.suptitle(title, parse_math=False)
    return figure


def _three_panels(title: str) -> tuple[Figure, Any, list[Axes]]:
    figure = _figure(title, height=3.6)
    grid = figure.add_gridspec(1, 4, width_ratios=[1.3, 0.12, 1, 1])
    plots = [figure.add_subplot(grid[column]) for column in (2, 3)]
    for plot in plots:
        plot.spines[["top", "right"]].set_visible(False)
        plot.grid(color="#e5e5e5", linewidth=0.6)
        plot.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure, figure.add_subplot(grid[0], projection="3d"), plots


def _finish_space(space: Any, title: str) -> None:
    """Give the three axes one scale, and a flat path some height."""
    limits = np.array([space.get_xlim(), space.get_ylim(), space.get_zlim()])
    spans = np.ptp(limits, axis=1)
    spans = np.maximum(spans, 0.4 * spans.max())
    x, y, z = limits.mean(axis=1, keepdims=True) + spans[:, None] * [-0.5, 0.5]
    space.set(
        xlim=x, ylim=y, zlim=z, xlabel="x (mm)", ylabel="y (mm)", zlabel="z (mm)", title=title
    )
    space.set_box_aspect(spans, zoom=0.92)
    space.locator_params(nbins=4)
    space.tick_params(pad=0, labelsize="small")
    space.legend(ncols=3, frameon=False, loc="upper center", fontsize="small", columnspacing=1)
