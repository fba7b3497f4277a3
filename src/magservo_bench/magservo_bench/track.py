"""`magservo bench track`: the spiral and the raster, waypoint by waypoint."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from magservo_bench.contenders import DEFAULT, PAPER, WAYPOINT_FRAMES, Lineup
from magservo_bench.report.errors import waypoint_errors
from magservo_bench.report.figures import track_figure
from magservo_bench.results import Announce, Results
from magservo_bench.scenarios import Event, third_magnet
from magservo_bench.trials import Bench, Contender, Trial, error_columns
from magservo_core import poses, tasks
from magservo_core.arrays import Array
from magservo_core.rig import Rig


def run(lineup: Lineup, seeds: Sequence[int], announce: Announce) -> Results:
    rig, results = lineup.rig, Results(seeds)
    contenders = lineup.contenders(tracking=True) | lineup.ablations()
    entries: dict[str, tuple[Contender, Rig, Event | None]]
    entries = {name: (contender, rig, None) for name, contender in contenders.items()}
    entries["default, 0.1 mm backlash"] = (contenders[DEFAULT], lineup.with_backlash(), None)
    for name in (DEFAULT, PAPER):
        entries[f"{name}, third magnet"] = (contenders[name], rig, third_magnet)
    for path in tasks.PATHS:
        table = results.tables[f"{path.capitalize()}: error as each waypoint is passed"] = {}
        for name, (contender, twin, event) in entries.items():
            announce(f"{path}: {name}")
            trials = [follow(contender, twin, path, seed, event) for seed in seeds]
            table[name] = summarise_paths(trials)
            if name in (DEFAULT, PAPER):
                shown, title = trials[0], f"{path.capitalize()}, {name} profile (simulated)"
                figure = track_figure(shown.goals, shown.path, passing_errors(shown), title)
                results.figures[f"{path}_{name}"] = figure
    return results


def follow(
    contender: Contender, rig: Rig, path: str, seed: int, event: Event | None = None
) -> Trial:
    """Teach a path, after `event`, and follow it from its first waypoint."""
    bench = Bench(rig, seed)
    if event:
        event(bench)
    places = tasks.PATHS[path](bench.centre, tasks.SPACING)
    return bench.run(
        contender, bench.teach(places, tasks.WAYPOINT_FRAMES), places[0], WAYPOINT_FRAMES
    )


def passing_errors(trial: Trial) -> Array:
    return waypoint_errors(trial.goals, trial.path, trial.waypoints)


def summarise_paths(trials: Sequence[Trial]) -> dict[str, Any]:
    """A run that stopped short counts with the waypoints that it got to, and as not finished."""
    errors = poses.magnitude(np.vstack([passing_errors(trial) for trial in trials]))
    return {
        **error_columns(errors),
        "frames each": sum(len(trial.path) for trial in trials) / len(errors),
        "moves each": sum(trial.moves for trial in trials) / len(errors),
        "finished": sum(trial.last.waypoint == len(trial.goals) - 1 for trial in trials),
        "trials": len(trials),
    }
