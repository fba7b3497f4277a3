"""Reads a board on a thread of its own, and reconnects whenever the port goes away."""

import termios
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import serial

from magservo_core.arrays import Array
from magservo_core.errors import DeviceError
from magservo_core.rig import Board
from magservo_sensor.faults import WireFaults
from magservo_sensor.port import open_port
from magservo_sensor.wire import Parser

_WAIT = 0.1  # seconds for which a read blocks, and between attempts to open the port
_STALL = 0.25  # seconds away from the port, after which what it has buffered is too old
_RAW_BYTES = 2**16


@dataclass(frozen=True)
class Reading:
    """One frame, as it came off the wire."""

    time: float  # of arrival, on `time.monotonic`
    sequence: int  # skips the frames that were lost
    raw: Array  # (sensors, 3) in tesla, faulty chips included
    faults: dict[int, str]

    @property
    def field(self) -> Array:
        """The frame with NaN for each faulty chip."""
        field = self.raw.copy()
        field[list(self.faults)] = np.nan
        return field


class BoardStream:
    """Between `start` and `close`, calls `on_reading` from its thread as each frame arrives."""

    def __init__(self, board: Board, port: Path, on_reading: Callable[[Reading], None]) -> None:
        self.port = port
        self.problem: str | None = None  # why the port is not open
        self.disconnections = 0
        self.raw = b""  # the latest bytes that have not yet made a frame
        self._board = board
        self._on_reading = on_reading
        self._parser = Parser(board)
        self._faults = WireFaults(board)
        self._delivered = 0
        self._discarded = 0
        self._closing = threading.Event()
        self._opened: serial.Serial | None = None
        self._thread = threading.Thread(target=self._run, name="board", daemon=True)

    @property
    def lost(self) -> int:
        """Frames that arrived damaged or too late."""
        return self._parser.lost + self._discarded

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def start(self, insist: bool = False) -> None:
        """Begin to read. A port that is not there yet is waited for, unless you `insist` on it."""
        if insist:
            self._opened = self._open()
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        if self._opened:
            self._opened.close()

    def _open(self) -> serial.Serial:
        return open_port(self.port, self._board.baud, _WAIT)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                port, self._opened = self._opened or self._open(), None
            except DeviceError as error:
                self.problem = str(error)
            else:
                with port:
                    self.problem = None
                    self._read(port)
            self._closing.wait(_WAIT)

    def _read(self, port: serial.Serial) -> None:
        self._parser.resynchronise()
        previous = time.monotonic()
        while not self._closing.is_set():
            try:
                data = port.read(1)
                data += port.read(port.in_waiting)
                now = time.monotonic()
                if now - previous > _WAIT + _STALL:
                    # Old frames would pass for new ones, and be paired with the wrong move.
                    port.reset_input_buffer()
                    self._discarded += len(self._parser.feed(data))
                    self._parser.resynchronise()
                    data = b""
            except (OSError, termios.error):
                self.problem = f"{self.port} went away. Check the cable."
                self.disconnections += 1
                return
            previous = now
            self._deliver(data, now)

    def _deliver(self, data: bytes, now: float) -> None:
        frames = self._parser.feed(data)
        self.raw = b"" if frames else (self.raw + data)[-_RAW_BYTES:]
        for frame in frames:
            sequence = self._delivered + self.lost
            self._delivered += 1
            self._on_reading(Reading(now, sequence, frame, self._faults.check(frame)))
