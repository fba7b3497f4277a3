"""Telling which frames were taken after a move, without trusting the sensor's clock."""

import math
from collections import deque

from magservo_core.rig import Board


def frame_wait(board: Board) -> float:
    """Seconds from the arm settling until every frame that arrives shows it settled.

    That is the board's delay and one period more, since a board reads its chips one by one.
    """
    return board.delay + 1 / board.rate


def frame_patience(board: Board) -> float:
    """Seconds that a still arm waits for a frame before the board counts as silent."""
    return 2.0 + 3 / board.rate


class Arrivals:
    """Receipt times on the local steady clock, less the time that each frame spent in queues.

    Receipt time minus stamp is the clocks' offset plus the time in transit. Its recent minimum is
    that of a frame which met no queue, and the excess over it is this frame's wait. The offset
    cancels, so the sensor's clock may be wrong by any amount.
    """

    def __init__(self, memory: int = 100) -> None:
        self._offsets: deque[float] = deque(maxlen=memory)
        self._stamp = -math.inf

    def arrival(self, stamp: float, now: float) -> float:
        if stamp <= self._stamp:  # the sensor's clock was set back, or its frames bear no stamp
            self._offsets.clear()
        self._stamp = stamp
        self._offsets.append(now - stamp)
        return stamp + min(self._offsets)
