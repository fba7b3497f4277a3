"""Each format against bytes written out by hand, so that `encode` is not its own witness."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose

from magservo_core.errors import InputError
from magservo_core.rig import Board
from magservo_sensor.wire import Parser, encode

PAIR = {"rows": 1, "cols": 2}
FRAME = np.array([[1, -2, 3], [4, 5, -6]]) * 1e-4
TAIL = b"\x00\x00\x80\x7f"


@pytest.mark.parametrize(
    ("settings", "data"),
    [
        ({}, b"1,-2,3,4,5,-6\n"),
        ({}, b"1.0, -2.0, +3.0, 4e0, 5., -6,\r\n"),
        ({}, b"1;-2;3;4;5;-6\r"),
        ({}, b"1\t-2\t3\t4\t5\t-6\t\n"),
        ({}, b"Booting v1.2\r\n\r\nFound 2 sensors\n12:00:01 mag:1,-2,3,4,5,-6\nrate: 20\n"),
        ({}, b"[(1, -2, 3) | (4, 5, -6)]\n"),
        ({}, b"x0:1,y0:-2,z0:3,x1=4,y1=5,z1=-6\n"),
        ({}, b"S0: 1 -2 3 S1: 4 5 -6\n"),
        ({}, b"Sensor 1 : 1, -2, 3\nHz: 20\nSensor 2 : 4, 5, -6\n"),
        ({}, b"s[1]: 9 9 9\ns[0]: 1 -2 3\ns[1]: 4 5 -6\n"),
        ({"values": ["t", "x", "y", "z"]}, b"25\t1\t-2\t3\t26\t4\t5\t-6\n"),
        ({"values": ["Z", "Y", "X"]}, b"3,-2,1,-6,5,4\n"),
        ({"extra": [2, 1]}, b"17,1500,1,-2,3,4,5,-6,99\n"),
        ({"format": "FireWater", "unit": "uT"}, b"100,-200,300,400,500,-600\n"),
        ({"unit": "µT"}, b"100,-200,300,400,500,-600\n"),
        ({"unit": "mG"}, b"1000,-2000,3000,4000,5000,-6000\n"),
        ({"unit": "mT"}, b".1,-.2,.3,.4,.5,-.6\n"),
        ({"unit": "counts"}, b"1711,-3422,5133,6844,8555,-10266\n"),
        ({"order": [1, 0]}, b"4,5,-6,1,-2,3\n"),
        ({"axes": "-y x z"}, b"-2,-1,3,5,-4,-6\n"),
        ({"axes": ["-y", "x", "z"]}, b"-2,-1,3,5,-4,-6\n"),
        ({"order": [1, 0], "axes": ["x -y -z", "z x y"]}, b"4,-5,6,-2,3,1\n"),
        ({"format": "justfloat"}, struct.pack("<6f", 1, -2, 3, 4, 5, -6) + TAIL),
        (
            {"format": "binary", "values": list("txyz"), "binary": {"terminator": "0D0A"}},
            struct.pack("<8f", 25, 1, -2, 3, 26, 4, 5, -6) + b"\r\n",
        ),
        (
            {
                "format": "binary",
                "unit": "counts",
                "counts_per_gauss": 100,
                "binary": {
                    "header": "AA 55",
                    "number": "int16",
                    "byte_order": "big",
                    "extra_bytes": [1, 2],
                },
            },
            b"\xaa\x55\x07" + struct.pack(">6h", 100, -200, 300, 400, 500, -600) + b"\x12\x34",
        ),
    ],
)
def test_the_rig_file_alone_describes_the_format(settings, data):
    board = Board.parse(PAIR | settings)
    parser = Parser(board)
    assert_allclose(parser.feed(data), [FRAME], rtol=1e-6)
    assert_allclose(Parser(board).feed(encode(board, FRAME)), [FRAME], rtol=1e-6)


def test_order_lists_the_chips_as_they_are_sent():
    board = Board(rows=1, cols=3, unit="tesla", order=(2, 0, 1))
    [frame] = Parser(board).feed(b"2,2,2,0,0,0,1,1,1\n")
    assert frame[:, 0].tolist() == [0, 1, 2]


def test_words_for_a_failed_read_spoil_only_their_chip():
    [frame] = Parser(Board(**PAIR)).feed(b"nan,ovf,-inf,4,5,-6\n")
    assert np.isfinite(frame).tolist() == [[False] * 3, [True] * 3]


def test_a_lost_line_never_joins_chips_of_two_frames():
    parser = Parser(Board(rows=1, cols=3))
    assert parser.feed(b"S1: 1,1,1\nS3: 1,1,1\nS2: 2,2,2\nS3: 2,2,2\n") == []
    assert parser.lost == 1


def test_banners_are_not_losses_but_damaged_lines_are():
    parser = Parser(Board(**PAIR))
    parser.feed(b"ready\nrate: 20\n1,2,3,4,5\n1,2,#,4,5,6\n")
    assert parser.lost == 2


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"unit": "furlong"}, "unit"),
        ({"format": "xml"}, "format"),
        ({"order": [0, 0]}, "order must name each chip"),
        ({"axes": "x x z"}, "axes"),
        ({"axes": "x y z w"}, "axes"),
        ({"axes": ["x y z"] * 3}, "axes has 3 entries"),
        ({"values": ["x", "y"]}, "values"),
        ({"format": "binary"}, "binary"),
        ({"format": "binary", "binary": {}}, "header or a terminator"),
        ({"format": "binary", "binary": {"header": 0xAA55}}, "binary.header.*quotes"),
    ],
)
def test_a_bad_setting_is_refused_by_name(settings, cause):
    with pytest.raises(InputError, match=cause):
        Board.parse(PAIR | settings)
