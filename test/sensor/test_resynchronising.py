"""Properties of the parser under any split and any garbage."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from magservo_core.rig import Board
from magservo_sensor.wire import Parser, encode

INT16 = {"format": "binary", "unit": "counts"}
FORMATS = {
    "text": {},
    "justfloat": {"format": "justfloat"},
    "terminator": INT16 | {"binary": {"terminator": "0D 0A", "number": "int16"}},
    "header": INT16 | {"binary": {"header": "AA 55", "number": "int16"}},
    "both": INT16 | {"binary": {"header": "AA", "terminator": "55", "number": "int16"}},
}
BOARDS = {name: Board.parse({"rows": 2, "cols": 2} | form) for name, form in FORMATS.items()}
MARKS = [b"\n", b"\r\n", b"\x00\x00\x80\x7f", b"\xaa", b"\x55", b"\xaa\x55", b"1,", b":", b"-"]

garbage = st.lists(st.binary(max_size=40) | st.sampled_from(MARKS), max_size=12).map(b"".join)
each_format = pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
briefly = settings(max_examples=60)


def frames_of(board, count, seed=0):
    counts = np.random.default_rng(seed).integers(-2000, 2000, (count, board.sensors, 3))
    return counts * 1e-4 / 1711


def bytes_of(board, frames):
    return b"".join(encode(board, frame) for frame in frames)


@each_format
@briefly
@given(junk=garbage, cuts=st.lists(st.integers(0, 900), max_size=20))
def test_where_the_stream_is_split_changes_nothing(board, junk, cuts):
    good = bytes_of(board, frames_of(board, 3))
    stream = good + junk + good
    edges = [0, *sorted(cuts), len(stream)]
    whole, pieces = Parser(board), Parser(board)
    split = [frame for a, b in pairwise(edges) for frame in pieces.feed(stream[a:b])]
    assert_array_equal(split, whole.feed(stream))
    assert pieces.lost == whole.lost


@each_format
@briefly
@given(junk=garbage, seed=st.integers(0, 99))
def test_any_garbage_costs_at_most_one_frame(board, junk, seed):
    frames = frames_of(board, 5, seed)
    parsed = Parser(board).feed(junk + bytes_of(board, frames))
    assert_allclose(parsed[-4:], frames[1:], rtol=1e-6)


@pytest.mark.parametrize("name", ["justfloat", "terminator", "header"])
def test_a_binary_frame_cut_short_is_counted_and_never_delivered(name):
    board = BOARDS[name]
    frames = frames_of(board, 5)
    for kept in range(1, len(encode(board, frames[1]))):
        parser = Parser(board)
        cut = encode(board, frames[1])[:kept]
        parsed = parser.feed(encode(board, frames[0]) + cut + bytes_of(board, frames[2:]))
        assert len(parsed) >= 3
        assert all(np.isclose(frame, frames, rtol=1e-6).all(axis=(1, 2)).any() for frame in parsed)
        assert parser.lost >= 1


@each_format
def test_joining_mid_frame_gives_no_false_frame(board):
    frames = frames_of(board, 3)
    stream = bytes_of(board, frames)
    for start in range(1, len(encode(board, frames[0])) - 4):
        parser = Parser(board)
        parser.resynchronise()
        assert_allclose(parser.feed(stream[start:]), frames[1:], rtol=1e-6)
        assert parser.lost == 0


@pytest.mark.parametrize(("name", "count"), [("terminator", 0x0A0D), ("header", 0x55AA)])
def test_a_mark_inside_the_numbers_is_only_a_number(name, count):
    board = BOARDS[name]
    frames = frames_of(board, 4)
    frames[:3, 1, 1] = count * board.scale
    assert_allclose(Parser(board).feed(bytes_of(board, frames)), frames, rtol=1e-6)


@each_format
@pytest.mark.parametrize("cols", [1, 3])
def test_a_board_of_another_size_gives_no_frames(board, cols):
    other = board.replace(cols=cols)
    parser = Parser(board)
    parser.resynchronise()
    assert parser.feed(bytes_of(other, frames_of(other, 6))) == []


@each_format
def test_memory_is_bounded_when_no_frame_ever_ends(board):
    parser = Parser(board)
    tracemalloc.start()
    for _ in range(500):
        parser.feed(b"7" * 2000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100_000
    assert len(parser.feed(bytes_of(board, frames_of(board, 3)))) >= 2
