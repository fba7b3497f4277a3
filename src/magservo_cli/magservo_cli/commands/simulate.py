"""`magservo simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from magservo_cli.common import TWIN_RIG, ForceOption, RigOption, console, progress_bar


def simulate(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="The bag's folder, or a table if it ends in .csv."),
    ],
    poses: Annotated[int, typer.Option(help="Number of settled poses.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0, help="Picks the walks and the noise.")] = 0,
    rig: RigOption = TWIN_RIG,
    force: ForceOption = False,
) -> None:
    """Write training data from the twin, or from any rig that has a twin section."""
    import numpy as np

    from magservo_core.rig import load_rig
    from magservo_core.tables import write_table
    from magservo_sim.walks import record, record_bag

    twin, rng = load_rig(rig), np.random.default_rng(seed)
    if output.suffix.lower() == ".csv":
        write_table(record(twin, poses, rng), output, force)
    else:
        with progress_bar("Simulating", poses) as update:
            record_bag(twin, poses, rng, output, force, update)
    console.print(f"Wrote {poses:,} simulated poses to {output}.")
