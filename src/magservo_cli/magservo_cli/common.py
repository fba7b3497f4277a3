"""Options and display that several commands share."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

import magservo_core

# Importing this from magservo_core.rig would load SciPy for every --help.
TWIN_RIG = Path(magservo_core.__file__).parent / "rig" / "twin.yaml"

RigOption = Annotated[
    Path,
    typer.Option("--rig", metavar="RIG.yaml", help="The rig file.", show_default="the twin"),
]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace output that already exists.")]
JsonOption = Annotated[
    Path | None, typer.Option("--json", metavar="FILE", help="Also write the results as JSON.")
]

# Markup and emoji codes are off, so that names and paths print as they were typed.
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def write_json(path: Path, results: Any, force: bool = False) -> None:
    """Write strict JSON: arrays become lists, and numbers that are not finite become null."""
    from magservo_core.files import replacing

    lenient = json.dumps(results, default=lambda value: value.tolist())
    strict = json.loads(lenient, parse_constant=lambda _: None)
    with replacing(path, force) as draft:
        draft.write_text(json.dumps(strict, indent=2) + "\n", encoding="utf-8")


@contextmanager
def progress_bar(description: str, total: float | None = 1.0) -> Iterator[Callable[..., None]]:
    """Show a bar with the time left. It yields `update(completed, description=None)`."""
    from rich import progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        refresh_per_second=4,
    )
    task = bar.add_task(description, total=total)

    def update(completed: float, description: str | None = None) -> None:
        bar.update(task, completed=completed, description=description)

    with bar:
        yield update
