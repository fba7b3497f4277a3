import numpy as np
import pytest

from magservo_core.arrays import MICROTESLA
from magservo_model import Observer
from magservo_model.observer import QUARANTINE


def bad_chips(observation):
    return np.flatnonzero(~observation.mask).tolist()


def anywhere(world, rng):
    workspace = world.rig.workspace
    world.place(workspace.pose_at(rng.uniform(-1, 1, 6) * workspace.half_widths))
    return world.frames(1)[0]


def test_no_sound_frame_in_the_workspace_loses_a_chip(twin_model, twin_world):
    observer, rng = Observer(twin_model), np.random.default_rng(0)
    for _ in range(300):
        observation = observer.observe(anywhere(twin_world, rng))
        assert (observation.fault, bad_chips(observation)) == ("", [])


def test_two_shifted_chips_are_found_anywhere(twin_model, twin_world):
    rng = np.random.default_rng(0)
    for _ in range(100):
        frame, chips = anywhere(twin_world, rng), sorted(rng.choice(16, 2, replace=False))
        shifts = rng.normal(size=(2, 3))
        frame[chips] += 40 * MICROTESLA * shifts / np.linalg.norm(shifts, axis=1, keepdims=True)
        observation = Observer(twin_model).observe(frame)
        assert (observation.fault, bad_chips(observation)) == ("", chips)


def test_a_chip_that_spiked_is_trusted_again_only_after_a_while(twin_model, twin_world):
    observer, frames = Observer(twin_model), twin_world.frames(QUARANTINE + 2)
    frames[0, 6] += 1e-3
    found = [bad_chips(observer.observe(frame)) for frame in frames]
    assert found == [[6]] * (QUARANTINE + 1) + [[]]


def test_a_frozen_chip_is_masked_though_its_reading_is_right(twin_model, twin_world):
    observer, frames = Observer(twin_model), twin_world.frames(5)
    frames[:, 2] = frames[0, 2]
    assert [bad_chips(observer.observe(frame)) for frame in frames][-1] == [2]


def test_a_uniform_field_hardly_moves_the_latent(twin_model, twin_world):
    frame, observer = twin_world.frames(100).mean(axis=0), Observer(twin_model)
    clean = twin_model.encode_frame(frame)
    shifted = frame + np.array([5, -5, 0]) * MICROTESLA
    plain_error = np.linalg.norm(twin_model.encode_frame(shifted) - clean)
    assert np.linalg.norm(observer.observe(shifted).latent - clean) < plain_error / 5


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300, 0.0])
def test_nonsense_gives_a_fault_and_finite_numbers(twin_model, value):
    observation = Observer(twin_model).observe(value * np.linspace(0.5, 1, 48).reshape(16, 3))
    assert observation.fault
    assert np.isfinite(observation.latent).all()
