"""Binary frames of a fixed length, marked by a header, a terminator or both."""

import re

import numpy as np

from magservo_core.arrays import Array
from magservo_core.rig.board import Binary

JUSTFLOAT = Binary(terminator="00 00 80 7F")


class BinaryFraming:
    """Finds rows of `count` numbers.

    A mark's bytes can occur inside the numbers too, so a frame needs a mark at both ends, the
    right distance apart. Where the format has only one mark, the neighbouring frame's serves as
    the other. That also keeps a board with more chips than the rig says from being misread.
    """

    def __init__(self, count: int, layout: Binary) -> None:
        self.lost = 0
        self._count = count
        self._header = bytes.fromhex(layout.header)
        self._terminator = bytes.fromhex(layout.terminator)
        self._extra = layout.extra_bytes
        self._type = np.dtype(layout.number).newbyteorder(layout.byte_order)
        body = sum(self._extra) + count * self._type.itemsize
        self._length = len(self._header) + body + len(self._terminator)

        header, terminator = re.escape(self._header), re.escape(self._terminator)
        opening, closing = header or b"(?<=%b)" % terminator, terminator or b"(?=%b)" % header
        self._pattern = re.compile(b"%b.{%d}%b" % (opening, body, closing), re.DOTALL)

        self._buffer = self._terminator  # as if a frame had just ended
        self._start = len(self._buffer)  # bytes before this are kept only to look back at
        self._skipped: int | None = 0  # bytes since the last frame; None before the first

    def pack(self, row: Array) -> bytes:
        if self._type.kind == "i":
            limits = np.iinfo(self._type.name)
            row = np.clip(np.nan_to_num(row).round(), limits.min, limits.max)
        before, after = map(bytes, self._extra)
        return self._header + before + row.astype(self._type).tobytes() + after + self._terminator

    def resynchronise(self) -> None:
        self._buffer, self._start, self._skipped = b"", 0, None

    def feed(self, data: bytes) -> list[Array]:
        self._buffer += data
        rows = []
        while (begin := self._find()) is not None:
            self._skip_to(begin)
            self.lost += -(-(self._skipped or 0) // self._length)
            offset = begin + len(self._header) + self._extra[0]
            with np.errstate(invalid="ignore"):  # noise on the wire can spell a signalling NaN
                rows.append(
                    np.frombuffer(self._buffer, self._type, self._count, offset).astype(float)
                )
            self._start, self._skipped = begin + self._length, 0

        self._skip_to(len(self._buffer) - self._length - len(self._header))
        spent = max(0, self._start - len(self._terminator))
        self._buffer, self._start = self._buffer[spent:], self._start - spent
        return rows

    def _find(self) -> int | None:
        if not self._terminator and self._skipped == 0 and self._is_plainly_whole():
            return self._start
        match = self._pattern.search(self._buffer, self._start)
        return match.start() if match else None

    def _is_plainly_whole(self) -> bool:
        """Whether the next frame can do without the following header, which comes a period late.

        It can if it follows a good frame and holds no trace of a header, as a cut one would.
        """
        frame = self._buffer[self._start : self._start + self._length]
        return (
            len(frame) == self._length
            and frame.rfind(self._header) == 0
            and not any(frame.endswith(self._header[:n]) for n in range(1, len(self._header)))
        )

    def _skip_to(self, position: int) -> None:
        if position > self._start:
            if self._skipped is not None:
                self._skipped += position - self._start
            self._start = position
