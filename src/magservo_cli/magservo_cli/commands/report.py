"""`magservo report`."""

from pathlib import Path
from typing import Annotated

import typer

from magservo_cli.common import TWIN_RIG, ForceOption, RigOption, console


def report(
    run: Annotated[
        Path | None, typer.Argument(help="A run's folder.", show_default="the rig's latest run")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", show_default="report/ in the run"),
    ] = None,
    rig: RigOption = TWIN_RIG,
    force: ForceOption = False,
) -> None:
    """Make an HTML page, PDF figures, CSV and a LaTeX table from a saved run. It needs no robot."""
    from magservo_bench.report.scores import score
    from magservo_bench.report.write import write_report
    from magservo_control.workflows.runs import Run
    from magservo_core.store import Store

    folder = run or Store(rig).latest_run()
    scores = score(Run.load(folder))
    page = write_report(scores, output or folder / "report", force)
    console.print(*scores.lines(), sep="\n")
    console.print(f"Wrote {page}, and the figures and tables beside it.")
