"""A run's report: one self-contained page, with PDF figures, CSV and a LaTeX table beside it."""

import base64
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from magservo_bench.report import figures
from magservo_bench.report.errors import pose_error
from magservo_bench.report.scores import COLUMNS, Scored, Scores
from magservo_core.arrays import DEG, MM
from magservo_core.files import check_free, replacing
from magservo_core.poses import AXES, per_axis

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


def write_report(scores: Scores, folder: Path, overwrite: bool = False) -> Path:
    """Write every file, or none if one is in the way. Returns the page."""
    drawn = list(_figures(scores))
    for name in "report.html", "table.tex", "trials.csv", "frames.csv", *(n for n, _, _ in drawn):
        check_free(folder / name, overwrite)
    for name, _, figure in drawn:
        figures.save_figure(figure, folder / name, overwrite)
    pictures = [(caption, _data_url(figure)) for _, caption, figure in drawn]
    settings = json.dumps(scores.manifest.model_dump(), indent=1, ensure_ascii=False)
    texts = {
        "report.html": _render("report.html.j2", scores, pictures=pictures, settings=settings),
        "table.tex": _render("table.tex.j2", scores),
        "trials.csv": _csv(_trial_rows(scores)),
        "frames.csv": _csv(_frame_rows(scores)),
    }
    for name, text in texts.items():
        with replacing(folder / name, overwrite) as draft:
            draft.write_text(text, encoding="utf-8")
    return folder / "report.html"


def _figures(scores: Scores) -> Iterator[tuple[str, str, Figure]]:
    """File name, caption and figure."""
    note = " (simulated)" if scores.manifest.simulated else ""
    for row in scores.rows:
        first, trial = row.members[0], row.members[0].trial
        if first.is_path:
            along = "Frame" if trial.continuous else "Waypoint"
            figure = figures.track_figure(
                trial.reference, trial.poses, first.errors, row.name + note, along
            )
            caption = f"{row.name}: the taught and the executed path, and the error on each axis."
            yield re.sub(r"[^\w.-]", "_", row.name) + ".pdf", caption, figure
            continue
        target = trial.reference[0]
        paths = [np.vstack([each.trial.poses, each.trial.end_pose]) for each in row.members]
        errors = [pose_error(target, path) for path in paths]
        reached = [each.reached for each in row.members]
        figure = figures.reach_figure(paths, errors, target, reached, "Reaching" + note)
        yield "reach.pdf", "Every trial's path to the target, and its error frame by frame.", figure
        if len(trial.fields):
            shown = _telling_frames(first)
            fields = np.vstack([trial.fields[shown], trial.target_field[None]])
            labels = [*(f"Frame {frame}" for frame in shown), "Target"]
            title = f"The field during {trial.name}{note}"
            figure = figures.field_figure(fields, labels, scores.manifest.shape, title)
            yield "field.pdf", "What each chip read on the way, less the background.", figure


def _telling_frames(scored: Scored) -> list[int]:
    """The first, the last, and those after a third and two thirds of the way."""
    travelled = np.linalg.norm(scored.trial.increments[:, :3], axis=1).cumsum()
    between = np.searchsorted(travelled, travelled[-1] * np.array([1, 2]) / 3)
    return sorted({0, *between.tolist(), len(travelled) - 1})


def _trial_rows(scores: Scores) -> Iterator[list[object]]:
    errors = [f"{name}_{'mm' if index < 4 else 'deg'}" for index, name in enumerate(COLUMNS)]
    yield ["trial", "simulated", "ending", "frames", "moves", "seconds", *errors, "status"]
    simulated = scores.manifest.simulated
    for each in scores.trials:
        name, ending, status = map(_cell, (each.trial.name, each.trial.ending, each.trial.status))
        counts = [len(each.trial.times), each.moves, round(each.seconds, 2)]
        yield [name, simulated, ending, *counts, *each.mean.round(4).tolist(), status]
    for name in scores.not_run:
        yield [_cell(name), simulated, "not run", *[""] * (len(errors) + 4)]


def _frame_rows(scores: Scores) -> Iterator[list[object]]:
    """Each frame's pose, and its error from the active target."""
    errors = [f"error_{axis}_{'mm' if len(axis) == 1 else 'deg'}" for axis in AXES]
    yield ["trial", "seconds", "waypoint", "mode", "x", "y", "z", "qx", "qy", "qz", "qw", *errors]
    for trial in (each.trial for each in scores.trials if len(each.trial.times)):
        apart = pose_error(trial.reference[trial.waypoints], trial.poses) / per_axis(MM, DEG)
        numbers = np.hstack([trial.poses.round(7), apart.round(4)]).tolist()
        frames = zip(trial.times.round(3), trial.waypoints, trial.modes, numbers, strict=True)
        for time, waypoint, mode, values in frames:
            yield [_cell(trial.name), time, waypoint, _cell(mode), *values]


def _csv(rows: Iterable[list[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) else text


def _data_url(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=160)
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()


def _render(template: str, scores: Scores, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("magservo_bench.report", "."),
        autoescape=".html" in template,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["latex"] = lambda text: re.sub(
        r"[\\~^&%$#_{}]", lambda match: _LATEX.get(match[0], "\\" + match[0]), text
    )
    return environment.get_template(template).render(scores=scores, run=scores.manifest, **values)
