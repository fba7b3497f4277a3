"""Joins a framing, which finds rows of numbers in bytes, to the meaning of those numbers."""

from functools import lru_cache

import numpy as np

from magservo_core.arrays import Array, as_array
from magservo_core.errors import InputError
from magservo_core.rig import Board
from magservo_sensor.wire.binary import JUSTFLOAT, BinaryFraming
from magservo_sensor.wire.text import TextFraming


class Parser:
    """Turns a board's bytes, cut anywhere and with anything in between, into frames.

    A frame is (sensors, 3) in tesla, in the board's chip order and axes. Memory is bounded by the
    length of one frame.
    """

    def __init__(self, board: Board) -> None:
        self._channels = _Channels(board)
        self._framing = _framing(board, self._channels.count)

    @property
    def lost(self) -> int:
        """How many frames arrived damaged, as far as the wreckage tells."""
        return self._framing.lost

    def feed(self, data: bytes) -> list[Array]:
        """The frames that these bytes complete."""
        return [self._channels.to_frame(row) for row in self._framing.feed(data)]

    def resynchronise(self) -> None:
        """Say that the next bytes may start mid-frame, as they do when a port has just opened."""
        self._framing.resynchronise()


def encode(board: Board, frame: Array) -> bytes:
    """What the board sends for a frame, (sensors, 3) in tesla. Skipped numbers are zero."""
    channels, framing = _encoder(board)
    return framing.pack(channels.to_row(as_array(frame, (board.sensors, 3), "A frame")))


class _Channels:
    """Where each axis of each chip stands in a row of numbers, and its scale and sign."""

    def __init__(self, board: Board) -> None:
        width = len(board.values)
        self.count = sum(board.extra) + width * board.sensors
        self._counts = board.unit == "counts"
        mountings = board.mountings()
        columns = np.array([board.values.index(axis) for axis in "xyz"])
        starts = board.extra[0] + width * np.arange(board.sensors)
        slots = np.argsort(board.order or range(board.sensors))
        self._index = (starts[:, None] + columns[np.abs(mountings).argmax(axis=2)])[slots]
        self._scale = board.scale * mountings.sum(axis=2)[slots]

    def to_frame(self, row: Array) -> Array:
        return row[self._index] * self._scale

    def to_row(self, frame: Array) -> Array:
        row = np.zeros(self.count)
        row[self._index] = frame / self._scale
        return row.round() if self._counts else row


def _framing(board: Board, count: int) -> TextFraming | BinaryFraming:
    if board.format == "topic":
        raise InputError("board.format is `topic`, so this board has no serial format.")
    if board.format == "csv":
        return TextFraming(count, board.sensors, len(board.values))
    return BinaryFraming(count, board.binary or JUSTFLOAT)


@lru_cache(maxsize=8)
def _encoder(board: Board) -> tuple[_Channels, TextFraming | BinaryFraming]:
    channels = _Channels(board)
    return channels, _framing(board, channels.count)
