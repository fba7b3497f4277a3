import numpy as np
import pytest

from magservo_core.rig import Board
from magservo_sensor.faults import WireFaults
from magservo_sensor.monitor import Monitor

BOARD = Board()


def faults_over(frames):
    faults = WireFaults(BOARD)
    return [faults.check(frame) for frame in frames]


@pytest.mark.parametrize(
    ("reading", "fault"),
    [
        ([0, 0, 0], "zero"),
        ([1e-5, np.nan, 1e-5], "not finite"),
        ([np.inf, 0, 0], "not finite"),
        ([1e-5, -16e-4, 1e-5], "saturated"),
        ([32764 / 1711e4, 1e-5, 1e-5], "saturated"),
    ],
)
def test_a_plain_fault_is_flagged_at_once_and_clears(noisy, reading, fault):
    frame = noisy()
    frame[5] = reading
    assert faults_over([frame, noisy()]) == [{5: fault}, {}]


def test_one_stuck_axis_is_flagged_within_a_second(noisy):
    frames = np.array([noisy() for _ in range(21)])
    frames[:20, 3, 0] = 42e-6
    assert faults_over(frames)[-2:] == [{3: "stuck"}, {}]


def test_a_frozen_board_is_flagged_after_two_seconds(noisy):
    assert faults_over([noisy()] * 41)[-1] == dict.fromkeys(range(16), "stuck")


@pytest.mark.parametrize(("resolution", "repeats"), [(0.058e-6, 1), (1e-6, 1), (0.058e-6, 4)])
def test_healthy_chips_pass_even_if_coarse_or_sent_repeatedly(noisy, resolution, repeats):
    frames = np.array([noisy() for _ in range(2000 // repeats)]).repeat(repeats, axis=0)
    assert not any(faults_over(np.round(frames / resolution) * resolution))


def summary_of(sequences, faults):
    monitor = Monitor(BOARD, now=0.0)
    for sequence in sequences:
        monitor.add(sequence, faults)
    return monitor.summarise(1.0, "silence")


@pytest.mark.parametrize(
    ("sequences", "faults", "level", "words"),
    [
        (range(20), {}, "ok", "arriving"),
        ([*range(50, 60), *range(10)], {}, "ok", "arriving"),
        (range(20), {3: "zero", 7: "zero"}, "warning", "chips 3, 7 zero"),
        (range(0, 40, 2), {}, "warning", "lost"),
        (range(5), {}, "warning", "board.rate"),
        (range(20), dict.fromkeys(range(12), "saturated"), "error", "board.unit"),
        ([], {}, "error", "silence"),
    ],
)
def test_diagnostics_name_what_is_wrong(sequences, faults, level, words):
    summary = summary_of(sequences, faults)
    assert summary.level == level
    assert words in summary.message


def test_diagnostics_give_rate_losses_and_each_chip():
    values = summary_of([0, 1, 5], {2: "stuck"}).values
    assert (values["Rate (Hz)"], values["Lost frames"]) == ("3.0", "3")
    assert (values["Chip 1"], values["Chip 2"]) == ("ok", "stuck")
