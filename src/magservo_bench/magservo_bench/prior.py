"""`magservo bench prior`: a few hundred poses with the physical prior, against many without."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from magservo_bench.results import Announce, Results, Table
from magservo_bench.rigs import one_magnet_rig, random_rig, unmodelled_rig
from magservo_bench.trials import Trial, error_columns, servo_contender, summarise, twelve_starts
from magservo_core import poses
from magservo_core.arrays import MICROTESLA, MM
from magservo_core.rig import Magnet, Rig, load_rig
from magservo_model import Model
from magservo_model.training import TrainSettings, assess, train
from magservo_model.training.prior import PriorResult, train_with_prior
from magservo_sim.walks import record

FEW, MANY = 500, 10_000
POSE_COUNTS = (100, FEW, 2000)
WITH, WITHOUT = f"{FEW} poses, prior", f"{MANY:,} poses, no prior"


@dataclass(frozen=True)
class Study:
    """Trains on a rig's simulated walks, and runs the 12 starts with the default profile."""

    seeds: Sequence[int]
    settings: TrainSettings
    announce: Announce

    def with_prior(self, rig: Rig, count: int) -> PriorResult:
        self.announce(f"{rig.name}: {count:,} poses, prior")
        recording = record(rig, count, np.random.default_rng(self.seeds[0]))
        return train_with_prior(recording, rig.replace(twin=None), self.settings)

    def without(self, rig: Rig, count: int) -> Model:
        self.announce(f"{rig.name}: {count:,} poses, no prior")
        recording = record(rig, count, np.random.default_rng(self.seeds[0]))
        return train(recording, self.settings, board=rig.board)[0]

    def trials(self, model: Model, rig: Rig) -> list[Trial]:
        contender = servo_contender(model, rig)
        return [trial for seed in self.seeds for trial in twelve_starts(contender, rig, seed)]

    def compare(self, models: dict[str, Model], rig: Rig) -> Table:
        """The 12 starts end at the centre, so also recover moves from all over the workspace."""
        table = _against_many({name: self.trials(model, rig) for name, model in models.items()})
        fresh = record(rig, MANY, np.random.default_rng([self.seeds[0], 1]))
        return {
            name: table[name] | {"fresh moves, mm": assess(model, fresh).error[0] / MM}
            for name, model in models.items()
        }


def run(seeds: Sequence[int], announce: Announce, rigs: int = 10, effort: float = 1.0) -> Results:
    """It trains two models a rig, and a dozen besides."""
    study = Study(seeds, TrainSettings(effort=effort), announce)
    tables = twin_tables(study) | unmodelled_tables(study) | one_magnet_tables(study)
    return Results(seeds, tables | (drawn_tables(study, rigs) if rigs else {}))


def twin_tables(study: Study, counts: Sequence[int] = POSE_COUNTS) -> dict[str, Table]:
    rig, models = load_rig(), {}
    for count in counts:
        models[f"{count:,} poses, prior"] = study.with_prior(rig, count).model
        models[f"{count:,} poses, no prior"] = study.without(rig, count)
    models[WITHOUT] = study.without(rig, MANY)
    return {"The twin, by the number of poses": study.compare(models, rig)}


def drawn_tables(study: Study, count: int) -> dict[str, Table]:
    pooled: dict[str, list[Trial]] = {WITH: [], WITHOUT: []}
    each: Table = {}
    for index in range(count):
        rig = random_rig(np.random.default_rng([study.seeds[0], index]))
        rig = rig.replace(name=f"drawn{index}")
        models = {WITH: study.with_prior(rig, FEW).model, WITHOUT: study.without(rig, MANY)}
        trials = {name: study.trials(model, rig) for name, model in models.items()}
        each[rig.name] = _against_many(trials)[WITH]
        pooled = {name: pooled[name] + trials[name] for name in pooled}
    return {f"{count} drawn rigs, pooled": _against_many(pooled), f"Each drawn rig, {WITH}": each}


def unmodelled_tables(study: Study) -> dict[str, Table]:
    rig = unmodelled_rig(np.random.default_rng(study.seeds[0]))
    result = study.with_prior(rig, FEW)
    models = {
        WITH: result.model,
        f"{FEW} poses, no prior": study.without(rig, FEW),
        WITHOUT: study.without(rig, MANY),
    }
    fit = {
        "residual µT": result.fit.residual / MICROTESLA,
        "noise µT": result.fit.noise / MICROTESLA,
        "explained": result.fit.explained,
        "validation kept the prior": result.used_prior,
    }
    return {"Steel plate, misplaced chips": study.compare(models, rig), "Its fit": {WITH: fit}}


def one_magnet_tables(study: Study) -> dict[str, Table]:
    rig = one_magnet_rig()
    models = {WITH: study.with_prior(rig, FEW).model, WITHOUT: study.without(rig, MANY)}
    table = {name: summarise_on(rig, study.trials(model, rig)) for name, model in models.items()}
    return {"One magnet, at its centre and axis": table}


def summarise_on(rig: Rig, trials: Sequence[Trial]) -> dict[str, float]:
    """One table row. A lone magnet is scored at its centre and axis, since its spin is unseen."""
    assert rig.twin is not None
    if len(rig.twin.magnets) > 1:
        return summarise(trials)
    errors = np.array([_magnet_error(rig.twin.magnets[0], trial) for trial in trials])
    counts = {key: summarise(trials)[key] for key in ("frames", "reached", "trials")}
    return error_columns(errors) | counts


def _magnet_error(magnet: Magnet, trial: Trial) -> tuple[float, float]:
    ends = np.stack([trial.path[-1], trial.goals[-1]])
    centres = ends[:, :3] + poses.orientation(ends).apply(magnet.position)
    axes = poses.orientation(ends).apply(magnet.moment)
    angle = np.arctan2(np.linalg.norm(np.cross(*axes)), np.dot(*axes))
    return float(np.linalg.norm(centres[0] - centres[1])), float(angle)


def _against_many(trials: dict[str, list[Trial]]) -> Table:
    table = {name: summarise(runs) for name, runs in trials.items()}
    return {
        name: row
        | {f"ratio {u}": row[f"mean {u}"] / table[WITHOUT][f"mean {u}"] for u in ("mm", "°")}
        for name, row in table.items()
    }
