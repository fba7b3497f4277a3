"""Frames as lines of delimited numbers, with labels and banners as VOFA+ FireWater allows."""

import re

import numpy as np

from magservo_core.arrays import Array

LINE_END = re.compile(rb"[\r\n]")
_FIELD = re.compile(rb"[^,;| \t()\[\]]+")
_NAME = re.compile(rb"\b[A-Za-z]\w*[:=]")
_CHIP_LABEL = re.compile(rb"(?<!\d)(\d{1,3})\W{0,8}$")
_BYTES_PER_NUMBER = 32
_LABEL_BYTES = 256


def split_line(line: bytes) -> tuple[bytes, list[float]]:
    """A line's label, which runs to its last colon, and its numbers: none, if any is not."""
    label, _, body = line.rpartition(b":")
    try:
        # Arduino prints "ovf" for a float too large to format.
        return label, [float(field) for field in _FIELD.findall(body.replace(b"ovf", b"nan"))]
    except ValueError:
        return label, []


class TextFraming:
    """Finds rows of `count` numbers: one line each, or one line a chip under a numbered label."""

    def __init__(self, count: int, chips: int, per_chip: int) -> None:
        self.lost = 0
        self._count = count
        self._per_chip = per_chip if chips * per_chip == count else None
        self._longest = _LABEL_BYTES + _BYTES_PER_NUMBER * count
        self._partial = b""
        self._skipping = False  # the start of the present line is gone
        self._gathered: list[float] = []
        self._next_chip = 0

    def pack(self, row: Array) -> bytes:
        return ",".join(f"{number:.7g}" for number in row.tolist()).encode() + b"\n"

    def resynchronise(self) -> None:
        # A line cut inside its first number would still have the right count.
        self._partial, self._skipping, self._gathered = b"", True, []

    def feed(self, data: bytes) -> list[Array]:
        *lines, self._partial = LINE_END.split(self._partial + data)
        if lines and self._skipping:
            self._skipping = False
            del lines[0]
        if len(self._partial) > self._longest:
            self._partial, self._skipping = b"", True
        rows = (self._read(line) for line in lines if 0 < len(line) <= self._longest)
        return [np.array(row) for row in rows if row is not None]

    def _read(self, line: bytes) -> list[float] | None:
        label, numbers = split_line(line)
        if len(numbers) == self._count:
            return numbers
        _, named = split_line(_NAME.sub(b" ", line))  # x0:1.5,y0:2.5 as for Arduino's plotter
        if len(named) == self._count:
            return named
        if len(numbers) == self._per_chip and (chip := _CHIP_LABEL.search(label)):
            return self._gather(int(chip[1]), numbers)
        if len(_FIELD.findall(line)) > self._count / 2:  # more than a banner has
            self.lost += 1
        return None

    def _gather(self, chip: int, numbers: list[float]) -> list[float] | None:
        """Collect chips that are numbered without a gap, from 0 or from 1."""
        if self._gathered and chip != self._next_chip:
            self.lost += 1
            self._gathered = []
        if self._gathered or chip <= 1:
            self._gathered += numbers
            self._next_chip = chip + 1
        if len(self._gathered) < self._count:
            return None
        row, self._gathered = self._gathered, []
        return row
