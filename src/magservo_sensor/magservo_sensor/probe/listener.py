"""Sampling a live board, still or while an arm moves over it."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from magservo_core.rig import Board
from magservo_sensor.probe.checkup import Checkup, examine
from magservo_sensor.probe.response import Move
from magservo_sensor.stream import BoardStream, Reading

_KEPT = 200_000  # an arm check of three minutes at the highest rate
_BOOT = 3.0  # seconds: opening the port restarts many boards
_M = TypeVar("_M", bound=Move)


class Listener:
    """Keeps the latest frames. Use `listening` to get one."""

    def __init__(self, board: Board, port: Path) -> None:
        self.stream = BoardStream(board, port, self._keep)
        self._board = board
        self._readings: deque[Reading] = deque(maxlen=_KEPT)
        self._arrived = threading.Condition()

    def sample(self, seconds: float) -> Checkup:
        """Wait for the board to start, then judge its next few seconds."""
        with self._arrived:
            started = self._arrived.wait_for(lambda: bool(self._readings), _BOOT)
        if started:
            time.sleep(seconds)
        return self.recent(seconds)

    def recent(self, seconds: float) -> Checkup:
        """Judge the last few seconds, without waiting."""
        now = time.monotonic()
        readings = self._since(now - seconds)
        if self.stream.problem:
            return Checkup([self.stream.problem])
        return examine(self._board, readings, now, self.stream.raw)

    def watch(self, moves: Iterable[_M], pause: float) -> tuple[list[Reading], list[_M]]:
        """Record while an iterator makes its moves, holding it back for `pause` around each."""
        start, made = time.monotonic(), []
        time.sleep(pause)
        for move in moves:
            made.append(move)
            time.sleep(max(0.0, move.ended + pause - time.monotonic()))
        return self._since(start), made

    def _since(self, moment: float) -> list[Reading]:
        with self._arrived:
            while self._readings and self._readings[0].time < moment:
                self._readings.popleft()
            return list(self._readings)

    def _keep(self, reading: Reading) -> None:
        with self._arrived:
            self._readings.append(reading)
            self._arrived.notify()


@contextmanager
def listening(board: Board, port: Path) -> Iterator[Listener]:
    """Listen to a port. One that cannot be opened is a `DeviceError`."""
    listener = Listener(board, port)
    listener.stream.start(insist=True)
    try:
        yield listener
    finally:
        listener.stream.close()
