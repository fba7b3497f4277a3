"""A quick, seeded part of each benchmark, with the limits that the whole of it is held to."""

import json

import numpy as np
import pytest

from magservo_bench import reach, robust, soak, stream, track
from magservo_bench.scenarios import CHIP_FAULTS, SCENARIOS, third_magnet
from magservo_bench.trials import servo_contender, summarise, twelve_starts
from magservo_cli.main import run

SEED = 50


@pytest.fixture(scope="module")
def default(twin_model, twin_rig):
    return servo_contender(twin_model, twin_rig)


def within(row, millimetres, degrees):
    return row["mean mm"] <= millimetres and row["mean °"] <= degrees


def test_the_default_profile_reaches_at_the_noise_limit(default, twin_rig):
    row = summarise(twelve_starts(default, twin_rig, SEED))
    assert row["reached"] == 12
    assert within(row, 0.07, 0.11)


def test_the_paper_profile_matches_the_paper(twin_model, twin_rig):
    row = summarise(twelve_starts(servo_contender(twin_model, twin_rig, "paper"), twin_rig, SEED))
    assert row["reached"] == 12
    assert max(row["worst mm"], row["worst °"]) < 1
    assert within(row, 0.386, 0.479)


def test_random_pairs_are_reached_inside_the_workspace(default, twin_rig):
    row = reach.summarise_pairs(twin_rig, reach.random_pairs(default, twin_rig, SEED))
    assert (row["reached"], row["left workspace"], row["false reached"]) == (row["trials"], 0, 0)


def test_a_path_is_tracked_within_its_budget_with_a_third_magnet_too(default, twin_rig):
    two, three = (
        track.summarise_paths([track.follow(default, twin_rig, "raster", SEED, event)])
        for event in (None, third_magnet)
    )
    assert two["finished"] == three["finished"] == 1
    assert two["frames each"] <= 6
    assert two["moves each"] <= 2
    assert within(two, 0.12, 0.2)
    assert within(three, 1.7 * two["mean mm"], 1.7 * two["mean °"])


@pytest.mark.parametrize(
    ("name", "limits"),
    {
        "uniform 5 µT shift": (0.13, 0.2),
        "magnet 350 mm away": (0.35, 0.65),
        **{f"two chips {kind}, during": (0.13, 0.2) for kind in CHIP_FAULTS},
        "board moved, during": (0.09, 0.14),
        "offsets shift 5 µT, new background": (0.09, 0.14),
    }.items(),
)
def test_disturbances_are_ridden_out(default, twin_rig, name, limits):
    row = robust.score(SCENARIOS[name], default, twin_rig, [SEED], starts=6)
    assert within(row, *limits)
    assert (row["chips right"], row["false reached"]) == (6, 0)


def test_drift_is_never_called_reached_and_asks_for_a_background(default, twin_rig):
    row = robust.score(SCENARIOS["offsets drift 2 µT"], default, twin_rig, [SEED], starts=4)
    assert (row["reached"], row["asks background"]) == (0, 4)


def test_continuous_mode_follows_a_path_at_speed(twin_model, twin_rig):
    row = stream.summarise_streams(
        twin_rig, [stream.stream_path(twin_model, twin_rig, "raster", SEED)]
    )
    assert row["reached"] == 1
    assert row["speed mm/s"] >= 14
    assert within(row, 0.4, 0.5)


def test_continuous_mode_holds_on_a_breathing_board(twin_model, twin_rig):
    row = stream.summarise_holds(twin_rig, [stream.hold_breathing(twin_model, twin_rig, SEED, 12)])
    assert row["held to the end"] == 1
    assert row["RMS mm"] <= 0.5


@pytest.mark.parametrize("fault", soak.STRIKES)
def test_no_fault_breaks_the_guard_or_fakes_success(twin_model, twin_rig, fault):
    episode = soak.episode(twin_model, twin_rig, soak.STRIKES[fault], np.random.default_rng(SEED))
    assert not episode["false reached"]
    assert not episode["guard violations"]
    assert episode["reached"] or fault != "none"


def test_the_command_prints_tables_and_writes_json_and_figures(tmp_path, capsys):
    path = tmp_path / "stream.json"
    arguments = ["bench", "stream", "--seeds", "1", "--no-graph", "--json", str(path)]
    assert run(arguments) == 0
    assert "(simulated)" in capsys.readouterr().out
    assert json.loads(path.read_text())["simulated"]
    assert (tmp_path / "stream_figures" / "stream_spiral.png").stat().st_size > 10_000
    assert run(arguments) == 1
