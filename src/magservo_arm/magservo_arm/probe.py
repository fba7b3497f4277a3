"""Small moves on each axis, to see whether the arm does what it is told."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from magservo_arm.commands import Command, Kind
from magservo_arm.connection import Connection
from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array


@dataclass(frozen=True, eq=False)
class ProbeMove:
    """One move. Its times are on `time.monotonic`."""

    axis: str
    commanded: Array
    """(6,)"""
    measured: Array
    """(6,) By the arm's own account."""
    started: float
    ended: float
    """When the arm said that it had arrived."""


def probe(arm: Connection) -> Iterator[ProbeMove]:
    """Move 1 mm or 1° out and back on each tool axis. The arm waits while the caller does."""
    sizes = np.minimum(poses.per_axis(1 * MM, 1 * DEG), arm.rig.arm.step_limit)
    for axis, out in zip(poses.AXES, np.diag(sizes), strict=True):
        for commanded in (out, -out):
            started = time.monotonic()
            result = arm.run(Command(Kind.STEP, increment=commanded))
            yield ProbeMove(axis, commanded, result.moved, started, max(started, result.arrived))
