"""The arm check's analysis, on frames made from the twin's physics with a known timing."""

from types import SimpleNamespace

import numpy as np
import pytest

from magservo_core import poses
from magservo_core.arrays import DEG, MM
from magservo_core.errors import DeviceError
from magservo_core.rig import load_rig
from magservo_physics.scene import Scene
from magservo_sensor.probe.response import measure
from magservo_sensor.stream import Reading

RIG = load_rig()
PAUSE, TRAVEL = 2.0, 0.12


def response_to(rig=RIG, delay=0.0, ringing=0.0, decay=0.15, raised=0.0, gain=1.0, faults=None):
    rng, scene = np.random.default_rng(0), Scene.from_rig(rig)
    steps = [sign * out for out in np.diag(poses.per_axis(MM, DEG)) for sign in (1, -1)]
    starts = PAUSE + np.arange(12) * (PAUSE + TRAVEL + 0.007)
    moves = [
        SimpleNamespace(measured=step, started=start, ended=start + TRAVEL)
        for step, start in zip(steps, starts, strict=True)
    ]
    times = np.arange(0, moves[-1].ended + PAUSE, 1 / 20)
    offsets = np.zeros((len(times), 6))
    for move in moves:
        age = times - delay - move.ended
        offsets += gain * np.clip(1 + age / TRAVEL, 0, 1)[:, None] * move.measured
        offsets[:, 0] += ringing * (age > 0) * np.exp(-abs(age) / decay) * np.sin(37 * age)
    centre = scene.level + np.array([0, 0, raised, 0, 0, 0, 0])
    frames = scene.reading(poses.compose(centre, offsets))
    frames += rig.twin.noise * rng.standard_normal(frames.shape)
    readings = [Reading(t, 0, frame, faults or {}) for t, frame in zip(times, frames, strict=True)]
    return measure(rig, readings, moves, PAUSE)


@pytest.mark.parametrize("delay", [0.0, 0.05, 0.2, 0.8])
def test_the_delay_is_found_and_is_not_taken_for_settling(delay):
    response = response_to(delay=delay)
    assert response.delay == pytest.approx(delay, abs=0.015)
    assert response.settle <= 0.1


@pytest.mark.parametrize(("ringing", "decay"), [(0.5 * MM, 0.15), (1 * MM, 0.15), (2 * MM, 0.3)])
def test_the_settling_time_outlasts_the_ringing(ringing, decay):
    response = response_to(delay=0.2, ringing=ringing, decay=decay)
    assert response.delay == pytest.approx(0.2, abs=0.03)
    assert 1e-3 * MM < ringing * np.exp(-response.settle / decay) < 0.1 * MM


def test_one_frames_error_matches_the_cramer_rao_bound():
    scene = Scene.from_rig(RIG)
    nudges = 1e-5 * np.eye(6)
    change = scene.reading(poses.compose(scene.level, nudges)) - scene.reading(scene.level)
    jacobian = (change / RIG.twin.noise).reshape(6, -1).T / 1e-5
    bound = poses.magnitude(np.sqrt(np.diag(np.linalg.inv(jacobian.T @ jacobian))))
    assert response_to().frame_error == pytest.approx(bound, rel=0.15)


@pytest.mark.parametrize(
    ("raised", "advice"), [(-55 * MM, "go higher"), (0, "stay"), (35 * MM, "go lower")]
)
def test_the_advice_follows_the_height(raised, advice):
    assert response_to(raised=raised).advice == advice


def test_one_magnet_hides_one_direction():
    twin = RIG.twin.replace(magnets=[{"position": (0, 0, 0), "moment": (0, 0, 1.55)}])
    response = response_to(RIG.replace(twin=twin, tool={"magnets": 1}))
    assert (response.unseen, response.advice) == (1, "stay")


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ({"gain": 0}, "does not see the moves"),
        ({"delay": 2.0}, "raise --pause"),
        ({"delay": 1.4}, "raise --pause"),
        ({"ringing": 2 * MM, "decay": 2}, "raise --pause"),
        ({"faults": {5: "saturated"}}, "chip 5 saturated. Go higher"),
    ],
)
def test_no_timing_comes_from_frames_that_cannot_give_it(trouble, cause):
    with pytest.raises(DeviceError, match=cause):
        response_to(**trouble)
