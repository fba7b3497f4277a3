"""`magservo bench`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from magservo_cli.common import ForceOption, JsonOption, console, progress_bar, write_json

if TYPE_CHECKING:
    from magservo_bench.results import Results, Table

app = typer.Typer(help="Measure accuracy and speed on the twin.", no_args_is_help=True)

Seeds = Annotated[int, typer.Option(min=1, max=1000, help="How many seeds to average over.")]
Figures = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Where figures go.", show_default="beside the JSON"),
]
Baselines = Annotated[bool, typer.Option(help="Include the other methods.")]
Ablations = Annotated[
    bool, typer.Option("--ablations", help="Include the ablations, which train two models.")
]
Effort = Annotated[float, typer.Option(help="Multiplies the time of every training.")]
Graph = Annotated[bool, typer.Option(help="Measure the live graph too, where ROS is installed.")]


def _accuracy_command(name: str, summary: str) -> None:
    @app.command(name, help=summary)
    def command(
        json_file: JsonOption = None,
        figures: Figures = None,
        seeds: Seeds = 10,
        baselines: Baselines = True,
        ablations: Ablations = False,
        force: ForceOption = False,
    ) -> None:
        from importlib import import_module

        from magservo_bench.contenders import Lineup

        lineup = Lineup(*_twin(), baselines, ablations)
        with _measuring(json_file, figures, force) as (announce, publish):
            publish(import_module(f"magservo_bench.{name}").run(lineup, _seeds(seeds), announce))


_accuracy_command("reach", "The paper's 12 starts, and random pairs of poses.")
_accuracy_command("track", "The spiral and the raster, waypoint by waypoint.")
_accuracy_command("robust", "Reaching under stray fields, bad chips, drift and a moved board.")


@app.command()
def stream(
    json_file: JsonOption = None,
    figures: Figures = None,
    seeds: Seeds = 10,
    graph: Graph = True,
    force: ForceOption = False,
) -> None:
    """Continuous mode: paths at speed, a breathing board, and stopping."""
    from magservo_bench import stream

    with _measuring(json_file, figures, force) as (announce, publish):
        results = stream.run(*_twin(), _seeds(seeds), announce)
        if _can_run_graph(graph):
            from magservo_bench.live.stops import stream_stops

            announce("stopping, on the live graph")
            results.tables["Stopping"] = stream_stops(trials=min(seeds, 5))
        publish(results)


@app.command()
def speed(
    json_file: JsonOption = None,
    graph: Graph = True,
    memory_seconds: Annotated[
        int, typer.Option(min=10, max=86_400, help="How long to watch the nodes' memory.")
    ] = 30,
    training: Annotated[bool, typer.Option("--training", help="Time training too.")] = False,
    force: ForceOption = False,
) -> None:
    """A control step, the planners and the graph, with their peers in the same run."""
    from magservo_bench import speed

    model, rig = _twin()
    with _measuring(json_file, None, force) as (announce, publish):
        results = speed.run(model, rig, _seeds(3), announce)
        if _can_run_graph(graph):
            from magservo_bench.live.speed import tables

            results.tables |= tables(announce, seconds=60, memory_seconds=memory_seconds)
        if training:
            results.tables["magservo train"] = speed.training(rig, announce)
        publish(results)


@app.command()
def soak(json_file: JsonOption = None, seeds: Seeds = 10, force: ForceOption = False) -> None:
    """A hundred goals a seed, each with a random fault."""
    from magservo_bench import soak

    with _measuring(json_file, None, force) as (announce, publish):
        publish(soak.run(*_twin(), _seeds(seeds), announce))


@app.command()
def prior(
    json_file: JsonOption = None,
    seeds: Seeds = 3,
    rigs: Annotated[int, typer.Option(min=0, max=100, help="How many rigs to draw.")] = 10,
    effort: Effort = 1.0,
    force: ForceOption = False,
) -> None:
    """500 poses with the prior against 10,000 without. It trains for about an hour."""
    from magservo_bench import prior

    with _measuring(json_file, None, force) as (announce, publish):
        publish(prior.run(_seeds(seeds), announce, rigs, effort))


@app.command()
def measured(
    table: Annotated[Path, typer.Argument(help="A table or bag of real measurements.")],
    rig: Annotated[Path, typer.Option(metavar="RIG.yaml", help="The board's grid; the magnets.")],
    json_file: JsonOption = None,
    seeds: Seeds = 3,
    folds: Annotated[int, typer.Option(min=2, max=100, help="Each trains two models.")] = 5,
    effort: Effort = 1.0,
    force: ForceOption = False,
) -> None:
    """Model-free, prior and dipole fit on your own data, cross-validated by pose."""
    from magservo_bench import measured
    from magservo_core.data import read_recording
    from magservo_core.rig import load_rig

    given = read_recording([table]), load_rig(rig)
    with _measuring(json_file, None, force) as (announce, publish):
        publish(measured.run(*given, _seeds(seeds), announce, folds, effort))


def _can_run_graph(wanted: bool) -> bool:
    from magservo_core.processes import ros_is_installed

    if wanted and not ros_is_installed():
        console.print("ROS is not installed, so the live graph is not measured.")
    return wanted and ros_is_installed()


def _twin() -> tuple[Any, Any]:
    from magservo_core.rig import load_rig
    from magservo_model import TWIN_MODEL, Model

    return Model.load(TWIN_MODEL), load_rig()


def _seeds(count: int) -> list[int]:
    from magservo_bench.trials import FIRST_SEED

    return list(range(FIRST_SEED, FIRST_SEED + count))


@contextmanager
def _measuring(
    json_file: Path | None, figures: Path | None, force: bool
) -> Iterator[tuple[Callable[[str], None], Callable[["Results"], None]]]:
    """Check the outputs, show progress, then print and write whatever was published."""
    from magservo_bench.report.figures import save_figure
    from magservo_core.files import check_free

    if figures is None and json_file is not None:
        figures = json_file.with_name(f"{json_file.stem}_figures")
    for path in filter(None, (json_file, figures)):
        check_free(path, force)
    published: list[Results] = []
    with progress_bar("Measuring", None) as update:
        yield lambda job: update(0, job), published.append
    (results,) = published
    for title, table in results.tables.items():
        _show(f"{title} ({'measured' if title in results.measured else 'simulated'})", table)
    if json_file is not None:
        document = {"version": 1, "simulated": not results.measured, "seeds": results.seeds}
        document |= {"measured": results.measured} if results.measured else {}
        write_json(json_file, document | {"tables": results.tables}, force)
    if figures is not None and results.figures:
        for name, figure in results.figures.items():
            save_figure(figure, figures / f"{name}.png", force)
        console.print(f"Figures are in {figures}.")


def _show(title: str, rows: "Table") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid

    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    grid = Grid("", box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1))
    for column in columns:
        grid.add_column(column.replace(" ", "\n", 1), justify="right", no_wrap=True)
    for name, row in rows.items():
        cells = (row.get(column, "") for column in columns)
        grid.add_row(name, *(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells))
    console.print(title, style="bold")
    # Wide enough for any table, since a narrow one would cut the rows' names.
    Console(width=200, markup=False, highlight=False).print(grid)
