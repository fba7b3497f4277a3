"""From a recording to a model and a verdict."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from magservo_core import poses
from magservo_core.arrays import Array, Mask, finite_chips
from magservo_core.errors import InputError
from magservo_core.recording import Recording
from magservo_core.rig import Board
from magservo_model.actions import ACTION_SCALE
from magservo_model.info import Provenance, Thresholds
from magservo_model.model import Model
from magservo_model.preprocessing import Standardiser
from magservo_model.training.batches import Batches
from magservo_model.training.calibration import calibrate, excited_directions
from magservo_model.training.settings import TrainSettings
from magservo_model.training.stages import Progress, Stages, initial_weights
from magservo_model.training.transitions import Transitions, find_transitions, hold_out
from magservo_model.training.verdict import Verdict, judge

MIN_POSES = 50
MAX_POSES = 1_000_000
SCORED_PAIRS = 1000


@dataclass(frozen=True, eq=False)
class Split:
    """The same for the same recording and seed, so that models can be compared on it."""

    held_out: Mask
    training: Transitions
    validation: Transitions
    scored: Transitions
    places: Array

    @classmethod
    def of(cls, recording: Recording, seed: int, held_out: Mask | None = None) -> "Split":
        if not MIN_POSES <= len(recording) <= MAX_POSES:
            raise InputError(
                f"Training takes {MIN_POSES} to {MAX_POSES:,} poses, but got {len(recording):,}."
            )
        rng = np.random.default_rng(seed)
        pairs = find_transitions(recording.episodes, recording.poses)
        if held_out is None:
            held_out = hold_out(recording.episodes, rng)
        touched = held_out[pairs.start] | held_out[pairs.end]
        if min(touched.sum(), (~touched).sum()) < 4:
            raise InputError(
                "The recording has too few transitions: an episode needs different poses within "
                "about 60 mm and 60° of each other. Check that the arm moved, and that rows share "
                "episode numbers."
            )
        validation = pairs.where(touched)
        scored = validation.where(rng.permutation(len(validation))[:SCORED_PAIRS])
        places = poses.between(poses.mean(recording.poses), recording.poses) / ACTION_SCALE
        return cls(held_out, pairs.where(~touched), validation, scored, places)


@contextmanager
def _one_thread() -> Iterator[None]:
    """A second thread gains little on matrices this small, and crawls when a core is taken."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@_one_thread()
def train(
    recording: Recording,
    settings: TrainSettings | None = None,
    progress: Progress | None = None,
    board: Board | None = None,
    start: Model | None = None,
    held_out: Mask | None = None,
) -> tuple[Model, Verdict]:
    """Run the three stages. `board` gives the chips' layout; without it, a square is assumed.

    Given a model to `start` from, only Stage 3 runs. `held_out` picks the validation rows.
    """
    settings = settings or TrainSettings()
    if settings.device != "cpu" and not torch.cuda.is_available():
        raise InputError("This torch sees no CUDA device. Install a CUDA build, or use the CPU.")
    layout = _layout(recording.sensors, board)
    split = Split.of(recording, settings.seed, held_out)
    corrected = recording.corrected()
    standardiser = _standardiser(corrected) if start is None else start.standardiser
    training, validation = (
        Batches(corrected, standardiser, split.places, members, pairs, settings)
        for members, pairs in (
            (~split.held_out, split.training),
            (split.held_out, split.validation),
        )
    )
    weights = initial_weights(recording.sensors, settings) if start is None else start.weights
    stages = Stages(weights, training, validation, settings, progress or (lambda *_: None))
    if start is None:
        stages.representation()
        stages.dynamics()
    if settings.joint:
        stages.joint()
    stages.chart()

    # Noise and thresholds can only be measured with a working model, so it starts with ones.
    draft = Model(
        weights=stages.weights(),
        mean=standardiser.mean,
        deviation=standardiser.deviation,
        noise=np.ones((recording.sensors, 3)),
        layout=layout,
        directions=excited_directions(split.training.actions),
        extent=np.stack([split.places.min(axis=0), split.places.max(axis=0)]),
        thresholds=Thresholds.parse(dict.fromkeys(Thresholds.model_fields, 1.0)),
        info=provenance(recording, settings),
        background=recording.background,
    )
    rng = np.random.default_rng(settings.seed)
    rows = rng.permutation(np.flatnonzero(split.held_out))[:2000]
    model = calibrate(draft, corrected, rows, split.scored, recording.noise, rng)
    return model, _judge(model, recording, split)


def assess(model: Model, recording: Recording, seed: int = 0) -> Verdict:
    """The verdict on any model, on the rows that training with this seed holds out."""
    return _judge(model, recording, Split.of(recording, seed))


def provenance(recording: Recording, settings: TrainSettings) -> Provenance:
    digest = hashlib.sha256(recording.poses.tobytes())
    digest.update(recording.fields.tobytes())
    return Provenance.parse(
        {
            "simulated": recording.simulated,
            "tool_frame": None if recording.tool_frame is None else tuple(recording.tool_frame),
            "poses": len(recording),
            "data_digest": digest.hexdigest(),
            "training": settings.model_dump(),
        }
    )


def _judge(model: Model, recording: Recording, split: Split) -> Verdict:
    return judge(
        model,
        excited_directions(split.training.actions),
        model.correct(recording.fields, recording.background),
        split.scored,
        (len(split.training) + len(split.validation)) // 2,
        np.ptp(split.places, axis=0) * ACTION_SCALE,
    )


def _standardiser(corrected: Array) -> Standardiser:
    values = corrected[finite_chips(corrected)]
    if len(values) < corrected.size / 6 or not np.ptp(corrected, axis=0).any():
        raise InputError(
            "The recording's fields are mostly invalid, or never change. Check the board with "
            "`magservo doctor`, and collect again."
        )
    return Standardiser(values.mean(axis=0), np.maximum(values.std(axis=0), 1e-12))


def _layout(sensors: int, board: Board | None) -> Array:
    if board is None:
        side = math.isqrt(sensors)
        square = side**2 == sensors and side <= 16
        return Board(rows=side, cols=side).layout() if square else np.zeros((sensors, 3))
    if board.sensors != sensors:
        raise InputError(
            f"The rig's board has {board.sensors} chips, but the data has {sensors}. "
            "Correct board.rows and board.cols."
        )
    return board.layout()
