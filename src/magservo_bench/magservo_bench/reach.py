"""`magservo bench reach`: the paper's 12 starts, and random pairs from all over the workspace."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from magservo_bench.contenders import DEFAULT, PAPER, Lineup
from magservo_bench.report.errors import pose_error
from magservo_bench.report.figures import field_figure, reach_figure
from magservo_bench.results import Announce, Results, Table
from magservo_bench.trials import (
    Bench,
    Contender,
    Trial,
    falsely_reached,
    servo_contender,
    summarise,
    twelve_starts,
)
from magservo_control import ServoSettings
from magservo_core import poses, tasks
from magservo_core.arrays import DEG, MM
from magservo_core.rig import Rig
from magservo_physics.bounds import reach_bound

BASELINES_AVERAGE = 88
"""About the frames that a baseline has left to average, once it has arrived."""
PAIRS_A_SEED = 20
PAIR_FRAMES = 200
PAIR_MARGIN = poses.per_axis(5 * MM, 3 * DEG)


def run(lineup: Lineup, seeds: Sequence[int], announce: Announce) -> Results:
    rig, results = lineup.rig, Results(seeds)
    contenders = lineup.contenders()
    entries = {name: (contender, rig) for name, contender in contenders.items()}
    entries["default, 0.1 mm backlash"] = (contenders[DEFAULT], lineup.with_backlash())
    longer = servo_contender(lineup.model, rig, refine_frames=BASELINES_AVERAGE)
    entries["default, as many frames as a baseline"] = (longer, rig)
    entries |= {name: (contender, rig) for name, contender in lineup.ablations().items()}
    trials = {}
    for name, (contender, twin) in entries.items():
        announce(f"12 starts: {name}")
        trials[name] = [trial for seed in seeds for trial in twelve_starts(contender, twin, seed)]
    results.tables["12 starts"] = {name: summarise(runs) for name, runs in trials.items()}
    results.tables["Default profile against the Cramér–Rao bound"] = _against_bound(
        lineup, trials[DEFAULT]
    )

    announce("random pairs")
    pairs = [trial for seed in seeds for trial in random_pairs(contenders[DEFAULT], rig, seed)]
    results.tables["Random pairs, with no guard"] = {DEFAULT: summarise_pairs(rig, pairs)}

    for name in (DEFAULT, PAPER):
        shown = trials[name][:12]
        results.figures[f"reach_{name}"] = reach_figure(
            [trial.path for trial in shown],
            [pose_error(trial.goals[0], trial.path) for trial in shown],
            shown[0].goals[0],
            [trial.last.reached for trial in shown],
            f"12 starts, {name} profile (simulated)",
        )
    bench, frames = Bench(rig, seeds[0]), [0, 3, 6, -1]
    fields = np.vstack([trials[DEFAULT][0].fields[frames], bench.world.frames(1)])
    results.figures["reach_fields"] = field_figure(
        fields - bench.background,
        ["frame 0", "frame 3", "frame 6", "last frame", "target"],
        (rig.board.rows, rig.board.cols),
        "The field on the way to the target (simulated)",
    )
    return results


def random_pairs(
    contender: Contender, rig: Rig, seed: int, count: int = PAIRS_A_SEED
) -> list[Trial]:
    """No guard is given, so only the controller keeps the tool inside the workspace."""
    assert rig.workspace is not None
    bench, trials = Bench(rig, seed), []
    half = np.maximum(rig.workspace.half_widths - PAIR_MARGIN, 0)
    for _ in range(count):
        ends = rig.workspace.pose_at(bench.chance.uniform(-half, half, (2, 6)))
        taught = bench.teach(ends[1:], tasks.TARGET_FRAMES)
        trials.append(bench.run(contender, taught, ends[0], PAIR_FRAMES, guarded=False))
    return trials


def summarise_pairs(rig: Rig, trials: Sequence[Trial]) -> dict[str, Any]:
    assert rig.workspace is not None
    return summarise(trials) | {
        "left workspace": sum(not rig.workspace.contains(trial.path).all() for trial in trials),
        "false reached": sum(falsely_reached(trial, 1.0) for trial in trials),
    }


def _against_bound(lineup: Lineup, trials: Sequence[Trial]) -> Table:
    """Undisturbed, the default profile rejects no field direction, so the bound is allowed none."""
    bench = Bench(lineup.rig, 0)
    assert lineup.rig.twin is not None
    averaged = ServoSettings.for_rig(lineup.rig).refine_frames
    bound = reach_bound(
        bench.world.scene, lineup.rig.twin, bench.centre, tasks.TARGET_FRAMES, averaged
    )
    rms = np.sqrt(np.mean([trial.error**2 for trial in trials], axis=0))
    return {
        name: {
            "RMS": rms[axis] / unit,
            "bound": bound[axis] / unit,
            "ratio": rms[axis] / bound[axis],
        }
        for axis, (name, unit) in enumerate({"position, mm": MM, "orientation, °": DEG}.items())
    }
