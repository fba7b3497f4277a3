"""The controllers that the benchmarks compare, all on the same twin, data and step limits."""

import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from magservo_bench import baselines
from magservo_bench.trials import Contender, servo_contender
from magservo_core.data import read_recording
from magservo_core.recording import Recording
from magservo_core.rig import Rig
from magservo_model import Model
from magservo_sim.walks import record_bag

DEFAULT, PAPER = "default", "paper"
WAYPOINT_FRAMES = baselines.WAYPOINT.frames
# The lowered gains that did best on tuning seeds in the frames allowed: to reach, and to track.
LOW_GAIN: dict[bool, dict[str, Any]] = {
    False: {"gain": 0.12, "refine_frames": 60},
    True: {"gain": 0.6, "waypoint_frames": 1},
}


class Lineup:
    """The entrants for one model. Whatever needs training is trained once, when it is asked for."""

    def __init__(self, model: Model, rig: Rig, with_baselines: bool, with_ablations: bool) -> None:
        self.model, self.rig = model, rig
        self._with_baselines, self._with_ablations = with_baselines, with_ablations

    def contenders(self, tracking: bool = False) -> dict[str, Contender]:
        model, rig = self.model, self.rig
        entrants = {
            DEFAULT: servo_contender(model, rig),
            "default, no arm measurements": servo_contender(model, rig, measured=False),
            PAPER: servo_contender(model, rig, "paper"),
            "paper, lowered gain": servo_contender(model, rig, "paper", **LOW_GAIN[tracking]),
        }
        return entrants | (self._baselines if self._with_baselines else {})

    def ablations(self) -> dict[str, Contender]:
        """The paper profile less each of its parts, and the default on the lesser models."""
        if not self._with_ablations:
            return {}
        from magservo_model.training import TrainSettings, train

        entrants = {
            f"paper, {mode} only": servo_contender(self.model, self.rig, "paper", modes=mode)
            for mode in ("coarse", "fine")
        }
        lesser = {"no masking": TrainSettings(masking=0), "no Stage 3": TrainSettings(joint=False)}
        for name, settings in lesser.items():
            model = train(self._recording, settings)[0]
            for profile in (PAPER, DEFAULT):
                entrants[f"{profile}, {name}"] = servo_contender(model, self.rig, profile)
        return entrants

    def with_backlash(self) -> Rig:
        assert self.rig.twin is not None
        return self.rig.replace(twin=self.rig.twin.replace(backlash=1e-4))

    @cached_property
    def _recording(self) -> Recording:
        """What `magservo simulate` writes by default, on which the shipped model was trained."""
        with tempfile.TemporaryDirectory() as folder:
            bag = Path(folder, "bag")
            record_bag(self.rig, self.model.info.poses, np.random.default_rng(0), bag)
            return read_recording([bag])

    @cached_property
    def _baselines(self) -> dict[str, Contender]:
        return {name: self._baseline(name) for name in baselines.BASELINES}

    def _baseline(self, name: str) -> Contender:
        prepared = baselines.prepare(name, self._recording, self.rig, np.random.default_rng(0))

        def make(frames: int, rng: np.random.Generator, **given: Any) -> baselines.Baseline:
            budget = baselines.WAYPOINT if frames == WAYPOINT_FRAMES else baselines.Budget(frames)
            return prepared(budget=budget, **given)

        return Contender(make)
