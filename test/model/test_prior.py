from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch")

from magservo_bench.rigs import random_rig, unmodelled_rig
from magservo_bench.trials import servo_contender, twelve_starts
from magservo_core.arrays import DEG, MM
from magservo_model.training import TrainSettings, prior
from magservo_sim.walks import record

BARELY = TrainSettings(effort=0.003, width=32)


@pytest.fixture(autouse=True)
def few_synthetic_poses(monkeypatch):
    monkeypatch.setattr(prior, "SYNTHETIC_POSES", 3000)


def test_a_hundred_poses_give_a_model_that_servos_the_rig_and_its_fitted_twin():
    rig = random_rig(np.random.default_rng(0))
    recording = replace(record(rig, 100, np.random.default_rng(1)), simulated=False)
    result = prior.train_with_prior(recording, rig.replace(twin=None), TrainSettings(effort=0.07))
    assert result.used_prior
    assert result.model_free is None
    assert (result.model.info.poses, result.model.info.simulated) == (100, False)
    assert result.rehearsal_model.info.simulated
    for twin, model in ((rig, result.model), (result.rig, result.rehearsal_model)):
        trials = twelve_starts(servo_contender(model, twin), twin, seed=0)
        assert np.all(np.mean([trial.error for trial in trials], axis=0) < [0.2 * MM, 0.3 * DEG])


def test_the_prior_claims_no_axis_that_the_recording_never_moved():
    rig = random_rig(np.random.default_rng(0))
    rig = rig.replace(workspace=rig.workspace.replace(tilt=(0.3, 0, 0)))
    recording = replace(record(rig, 200, np.random.default_rng(1)), background=None)
    recording.fields[:, 4] = np.nan
    result = prior.train_with_prior(recording, rig, BARELY)
    assert np.diag(result.model.observable)[4:] == pytest.approx(0, abs=0.01)
    assert "no usable readings: 4." in result.lines()[-1]


@pytest.mark.parametrize("spoiled", ["prior", "model-free"])
def test_with_steel_nearby_it_says_so_and_held_out_moves_choose_the_model(monkeypatch, spoiled):
    rig = unmodelled_rig(np.random.default_rng(0))
    recording = record(rig, 500, np.random.default_rng(1))
    train, assess, models = prior.train, prior.assess, []

    def scored(verdict, name):
        return replace(verdict, error=verdict.error + (name == spoiled))

    def spying_train(*arguments):
        model, verdict = train(*arguments)
        models.append(model)
        return model, scored(verdict, "model-free")

    monkeypatch.setattr(prior, "train", spying_train)
    monkeypatch.setattr(prior, "assess", lambda *arguments: scored(assess(*arguments), "prior"))
    result = prior.train_with_prior(recording, rig, BARELY)
    _, refined, model_free = models
    assert result.model.id == (model_free if spoiled == "prior" else refined).id
    assert "does not explain the data" in result.lines()[1]
    assert result.lines()[-1].endswith("without it." if spoiled == "prior" else "with it.")
