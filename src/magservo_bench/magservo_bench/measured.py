"""`magservo bench measured`: model-free, prior and dipole fit on a table of real measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from scipy.spatial import KDTree

from magservo_bench import baselines
from magservo_bench.baselines.neighbours import Neighbours
from magservo_bench.prior import summarise_on
from magservo_bench.results import Announce, Results, Table
from magservo_bench.trials import Contender, servo_contender, twelve_starts
from magservo_core import poses
from magservo_core.arrays import DEG, MICROTESLA, MM, Array, Indices, finite_chips
from magservo_core.recording import Recording
from magservo_core.rig import Rig
from magservo_model import Model
from magservo_model.actions import ACTION_SCALE
from magservo_model.training import TrainSettings, train
from magservo_model.training.prior import train_with_prior
from magservo_physics.fitting import DipoleLocaliser, fit_recording, rehearsal_rig

FREE, PRIOR, DIPOLE, HELD = "model-free", "prior", "dipole fit", "dipole fit, unmoved axes held"
MAX_SCORED = 300  # held-out poses a fold
MASKED_CHIPS = 2


class _Method(Protocol):
    def moves(self, before: Array, after: Array) -> Array:
        """The increments between stacks of raw fields."""

    def complete(self, fields: Array) -> Array:
        """Raw fields with their NaN chips filled in."""


@dataclass(frozen=True)
class _Learned:
    model: Model

    def moves(self, before: Array, after: Array) -> Array:
        return np.array(
            [self.model.displacement(*pair) for pair in zip(before, after, strict=True)]
        )

    def complete(self, fields: Array) -> Array:
        corrected = self.model.correct(fields)
        background = 0 if self.model.background is None else self.model.background
        return self.model.decode(self.model.encode(corrected, finite_chips(fields))) + background


@dataclass(frozen=True)
class _Dipoles:
    localiser: DipoleLocaliser
    seen: Neighbours

    def moves(self, before: Array, after: Array) -> Array:
        return poses.between(self._locate(before), self._locate(after))

    def complete(self, fields: Array) -> Array:
        return self.localiser.fit.reading(self._locate(fields))

    def _locate(self, fields: Array) -> Array:
        guesses = (self.seen.poses[self.seen.nearest(field)[0]] for field in fields)
        return np.array(list(map(self.localiser.locate, fields, guesses)))


def run(
    recording: Recording,
    rig: Rig,
    seeds: Sequence[int],
    announce: Announce,
    folds: int = 5,
    effort: float = 1.0,
) -> Results:
    """Cross-validate by pose, then servo on the twin that is fitted to the whole table."""
    rng, settings = np.random.default_rng(seeds[0]), TrainSettings(effort=effort)
    twin = rehearsal_rig(fit_recording(recording, rig, rng), rig, recording)
    pairs, fold_of = neighbouring(recording.poses), rng.permutation(len(recording)) % folds
    scores: dict[str, list[dict[str, Array]]] = {}
    for fold in range(folds):
        announce(f"fold {fold + 1} of {folds}")
        seen = recording.select(np.flatnonzero(fold_of != fold))
        models = {
            FREE: train(seen, settings, board=rig.board)[0],
            PRIOR: train_with_prior(seen, rig, settings).model,
        }
        methods: dict[str, _Method] = {name: _Learned(model) for name, model in models.items()}
        methods |= _dipole_methods(seen, rig, models[PRIOR], rng)
        unseen = rng.permutation(np.flatnonzero(fold_of == fold))[:MAX_SCORED]
        for name, method in methods.items():
            same_masks = np.random.default_rng([seeds[0], fold])
            scores.setdefault(name, []).append(_score(method, recording, unseen, pairs, same_masks))

    announce("closed loop")
    length = poses.magnitude(poses.between(*recording.poses[pairs.T]))[:, 0].mean()
    title = f"Held-out {length / MM:.0f} mm moves, and masked chips"
    tables = {
        title: {name: _row(each) for name, each in scores.items()},
        "12 starts on the twin fitted to measurements": _closed_loop(models, seen, twin, seeds),
    }
    return Results(seeds, tables, measured=[] if recording.simulated else [title])


def neighbouring(tools: Array) -> Indices:
    """(n, 2) Each pose, paired with those that are about as near to it as is usual."""
    places = poses.between(tools[0], tools) / ACTION_SCALE
    places[:, 3:] *= 3  # so that on a grid these are the moves that keep the orientation
    distances, others = KDTree(places).query(places, k=range(2, 8))
    rows, columns = np.nonzero(distances < 1.2 * np.median(distances[:, 0]))
    return np.column_stack([rows, others[rows, columns]])


def _dipole_methods(
    seen: Recording, rig: Rig, model: Model, rng: np.random.Generator
) -> dict[str, _Method]:
    """Plain localisation, and the same told what a model learns: that some axes never move."""
    free = DipoleLocaliser(fit_recording(seen, rig, rng))
    held = replace(free, spread=np.where(np.diag(model.observable) < 0.5, 0.005, 1) * free.spread)
    rows = Neighbours(replace(seen, background=None))
    return {DIPOLE: _Dipoles(free, rows), HELD: _Dipoles(held, rows)}


def _score(
    method: _Method, recording: Recording, unseen: Indices, pairs: Indices, rng: np.random.Generator
) -> dict[str, Array]:
    """Errors of the moves that start at an unseen pose, and of chips hidden at such a pose."""
    pairs = pairs[np.isin(pairs[:, 0], unseen)]
    truth = poses.between(*recording.poses[pairs.T])
    missed = poses.magnitude(method.moves(*recording.fields[pairs.T]) - truth)
    fields = recording.fields[np.repeat(unseen, 4)]
    hidden = rng.random(fields.shape[:2]).argsort(axis=1) < MASKED_CHIPS
    filled = method.complete(np.where(hidden[..., None], np.nan, fields))
    both = np.isin(pairs[:, 1], unseen)
    return {"moves": missed, "both": missed[both, 0], "chips": (filled - fields)[hidden]}


def _row(folds: Sequence[dict[str, Array]]) -> dict[str, Any]:
    pooled = {key: np.concatenate([fold[key] for fold in folds]) for key in folds[0]}
    length, angle = pooled["moves"].T
    return {
        "mean mm": length.mean() / MM,
        "median mm": np.median(length) / MM,
        "mean °": angle.mean() / DEG,
        "both ends unseen, mm": pooled["both"].mean() / MM if len(pooled["both"]) else np.nan,
        "masked chip, RMS µT": np.sqrt(np.nanmean(pooled["chips"] ** 2)) / MICROTESLA,
        "moves": len(length),
    }


def _closed_loop(
    models: dict[str, Model], seen: Recording, twin: Rig, seeds: Sequence[int]
) -> Table:
    """The controllers learned from the measurements of one fold, and never saw this twin."""
    rng = np.random.default_rng(seeds[0])
    if seen.background is None:  # the trials take one, which the baseline must be able to match
        seen = replace(seen, background=fit_recording(seen, twin, rng).offsets)
    dipoles = baselines.prepare("dipole LM", seen, twin, rng)
    contenders = {name: servo_contender(model, twin) for name, model in models.items()}
    contenders[DIPOLE] = Contender(lambda frames, rng, **given: dipoles(**given))
    return {
        name: summarise_on(
            twin, [t for seed in seeds for t in twelve_starts(contender, twin, seed)]
        )
        for name, contender in contenders.items()
    }
