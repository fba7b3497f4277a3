"""The baselines by name, with the values that did best in trials at seeds 0 and 1."""

from collections.abc import Callable
from functools import partial

import numpy as np

from magservo_bench.baselines.controller import Baseline, Estimator
from magservo_bench.baselines.localising import Localising, calibrated_dipoles
from magservo_bench.baselines.neighbours import Neighbours
from magservo_bench.baselines.raw_field import RawField
from magservo_core.recording import Recording
from magservo_core.rig import Rig

_Maker = Callable[[], Estimator]


def _network(recording: Recording, rig: Rig, rng: np.random.Generator) -> _Maker:
    from magservo_bench.baselines.network import localisation_network  # loads torch

    return partial(Localising, localisation_network(recording, rng), drift=0.08)


def _dipole(
    recording: Recording, rig: Rig, rng: np.random.Generator, ambient: bool = False
) -> _Maker:
    return partial(Localising, calibrated_dipoles(recording, rig, rng, ambient), drift=0.005)


def _raw_field(recording: Recording, rig: Rig, rng: np.random.Generator) -> _Maker:
    return partial(RawField, Neighbours(recording), drift=0.25, doubt=0.1, memory=100.0)


BASELINES: dict[str, Callable[[Recording, Rig, np.random.Generator], _Maker]] = {
    "localisation network": _network,
    "dipole LM": _dipole,
    "dipole LM + uniform field": partial(_dipole, ambient=True),
    "raw field, Kalman Jacobian": _raw_field,
}


def prepare(
    name: str, recording: Recording, rig: Rig, rng: np.random.Generator
) -> Callable[..., Baseline]:
    """Train or calibrate a baseline once, and return what makes a controller for each trial.

    That takes `Baseline`'s `budget`, `background` and `feasible`.
    """
    nominal = rig.replace(twin=None)
    estimator = BASELINES[name](recording, nominal, rng)
    return lambda **options: Baseline(
        estimator(), nominal, **{"background": recording.background, **options}
    )
