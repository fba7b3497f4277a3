"""Guessing the format of bytes that do not parse."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from magservo_core.arrays import Mask
from magservo_sensor.wire.binary import JUSTFLOAT
from magservo_sensor.wire.text import LINE_END, split_line

_PRINTABLE = re.compile(rb"[\t\r\n -~]")
_REPEATS = 3  # frames needed to believe in a pattern
_SHORTEST, _LONGEST = 8, 2100  # binary frames looked for, in bytes


def sniff(data: bytes) -> str:
    """Say what a stream looks like, and which settings would read it."""
    if len(_PRINTABLE.findall(data)) > 0.95 * len(data):
        return _text(data)
    return (
        _justfloat(data)
        or _binary(data)
        or "noise, as a wrong baud rate makes. Check board.baud against the firmware."
    )


def _text(data: bytes) -> str:
    lines = [split_line(line)[1] for line in LINE_END.split(data)[1:-1]]
    counts = Counter(len(numbers) for numbers in lines if numbers)
    if not counts:
        return (
            "text, but with no lines of numbers. Each line must hold only numbers, apart from a "
            "label that ends in a colon, with commas, semicolons, tabs or spaces between them."
        )
    count = max(counts, key=lambda count: count * counts[count])
    advice = _chips(count)
    if count in (3, 4):
        advice += " If each line is one chip, it needs a numbered label, as in `Sensor 1:`."
    return f"text with {count} numbers a line (`format: csv`). {advice}"


def _justfloat(data: bytes) -> str | None:
    pieces = data.split(bytes.fromhex(JUSTFLOAT.terminator))[1:-1]
    for length, times in Counter(map(len, pieces)).most_common(1):
        if times >= _REPEATS and length and length % 4 == 0:
            count = length // 4
            return f"JustFloat with {count} numbers a frame (`format: justfloat`). {_chips(count)}"
    return None


def _binary(data: bytes) -> str | None:
    """Find the period at which the largest share of the bytes never changes."""
    stream = np.frombuffer(data[-8 * _LONGEST :], np.uint8)
    if len(np.unique(stream)) < 8:
        return None  # a line held high or low repeats at any period
    steady = {}
    for length in range(_SHORTEST, min(_LONGEST, len(stream) // 6) + 1):
        frames = stream[: len(stream) // length * length].reshape(-1, length)
        steady[length] = (frames == frames[0]).all(axis=0)
    best = max((columns.mean() for columns in steady.values()), default=0)
    if not best:
        return None
    # Multiples of the period do as well, or a little better for having fewer rows.
    length = min(length for length, columns in steady.items() if columns.mean() > 0.6 * best)
    return (
        f"binary frames of {length} bytes (`format: binary`). Bytes that never change, among them "
        f"any header and terminator: {_longest_runs(stream[:length], steady[length])}."
    )


def _longest_runs(frame: NDArray[np.uint8], steady: Mask) -> str:
    # Start at a changing byte, so that no run is cut in two.
    shift = -steady.argmin()
    frame, steady = np.roll(frame, shift), np.roll(steady, shift)
    spans = [run.span() for run in re.finditer(b"\x01+", steady.tobytes())]
    runs = dict.fromkeys(frame[start:end][:12].tobytes() for start, end in spans)
    return ", ".join(f'"{run.hex(" ").upper()}"' for run in sorted(runs, key=len, reverse=True)[:4])


def _chips(count: int) -> str:
    """The ways in which a frame of `count` numbers divides into chips."""
    ways = []
    if count % 3 == 0:
        ways.append(f"{count // 3} chips")
    if count % 4 == 0:
        ways.append(f"{count // 4} chips with `values: [temperature, x, y, z]`")
    if count % 3 and count > 3:
        ways.append(f"{count // 3} chips with `extra: [{count % 3}, 0]`")
    if not ways:
        return "That is too few for a chip."
    return f"That fits {', or '.join(ways)}; board.rows × board.cols must match."
