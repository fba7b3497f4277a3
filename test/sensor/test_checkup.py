import numpy as np
import pytest

from magservo_core.rig import Board
from magservo_sensor.faults import WireFaults
from magservo_sensor.probe.checkup import examine
from magservo_sensor.probe.sniff import sniff
from magservo_sensor.stream import Reading
from magservo_sensor.wire import Parser, encode

BOARD = Board()
UNITS = ["tesla", "millitesla", "gauss", "microtesla", "milligauss", "counts"]
INT16 = {"header": "AA 55", "terminator": "0D 0A", "number": "int16"}


@pytest.fixture
def frames(noisy):
    return np.array([noisy() for _ in range(60)])


def checkup_of(frames, board=BOARD, step=1, late=0.0):
    faults = WireFaults(board)
    readings = [Reading(k / 20, k * step, f, faults.check(f)) for k, f in enumerate(frames)]
    return examine(board, readings, len(frames) / 20 + late, b"")


def bytes_of(board, frames):
    return b"".join(encode(board, frame[: board.sensors]) for frame in frames)


def test_a_sound_board_passes_with_its_rate_and_noise(frames):
    checkup = checkup_of(frames)
    assert checkup.problems == checkup.notes == []
    assert checkup.rate == pytest.approx(20)
    assert [chip.noise for chip in checkup.chips] == pytest.approx([0.35e-6] * 16, rel=0.25)


def test_a_magnet_moved_slowly_is_not_noise(frames):
    frames[:, 5] += 30e-6 * np.sin(np.arange(60) / 10)[:, None]
    assert checkup_of(frames).problems == []


def test_each_faulty_chip_is_named(frames):
    frames[:, 1] = 0
    frames[:, 2] = frames[0, 2]
    frames[30, 3] += 100e-6
    frames[5, 4, 0] = np.inf
    frames[:, 6, 2] = 16e-4
    [problem] = checkup_of(frames).problems
    for words in ("1 zero", "2 stuck", "3 noisy", "4 not finite", "6 saturated"):
        assert f"chip {words}" in problem
    assert problem.count("chip ") == 5


def test_a_frozen_board_fails_even_in_a_short_sample(frames):
    assert "15 stuck" in checkup_of([frames[0]] * 12).problems[0]


def test_losses_and_silence_fail_but_another_rate_is_only_a_note(frames):
    assert "damaged" in checkup_of(frames, step=2).problems[0]
    assert "silent" in checkup_of(frames, late=1.5).problems[0]
    slow = checkup_of(frames, BOARD.replace(rate=50))
    assert slow.problems == []
    assert "board.rate" in slow.notes[0]


@pytest.mark.parametrize("sent", UNITS)
@pytest.mark.parametrize("declared", UNITS)
def test_a_wrong_unit_is_noticed_and_the_right_one_named(frames, sent, declared):
    board = Board(unit=declared)
    parsed = Parser(board).feed(bytes_of(Board(unit=sent), frames))
    problems = checkup_of(parsed, board).problems
    if sent == declared or (sent, declared) == ("counts", "milligauss"):  # only 1.7 times apart
        assert problems == []
    else:
        assert f"; {sent} would fit" in problems[0]


def test_a_wrong_byte_order_is_not_blamed_on_the_unit(frames):
    sent = Board(format="binary", unit="counts", binary=INT16)
    board = sent.replace(binary=INT16 | {"byte_order": "big"})
    [problem] = checkup_of(Parser(board).feed(bytes_of(sent, frames)), board).problems
    assert "look random" in problem


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"rows": 3}, ["format: csv", "12 chips"]),
        ({"values": list("txyz")}, ["64 numbers", "16 chips with `values"]),
        ({"extra": [1, 0]}, ["16 chips with `extra: [1, 0]`"]),
        ({"format": "justfloat"}, ["format: justfloat", "16 chips"]),
        ({"format": "binary", "unit": "counts", "binary": INT16}, ["100 bytes", "0D 0A AA 55"]),
    ],
)
def test_unparsed_bytes_are_recognised(frames, settings, words):
    guess = sniff(bytes_of(Board.parse(settings), frames)[7:])
    assert all(word in guess for word in words), guess


def test_noise_is_put_down_to_the_baud_rate_and_prose_is_not():
    assert "board.baud" in sniff(np.random.default_rng(0).bytes(20_000))
    assert "board.baud" in sniff(bytes(500))
    assert "no lines of numbers" in sniff(b"sensor init failed\n" * 9)
