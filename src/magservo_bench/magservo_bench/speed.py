"""`magservo bench speed`: the time of a step, of each planner, and of what users wait for."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from magservo_bench import memory, planners
from magservo_bench.results import Announce, Results, Table
from magservo_bench.trials import Contender, Controller, servo_contender, twelve_starts
from magservo_control import Servo, Step, Target
from magservo_core import tasks
from magservo_core.arrays import Array
from magservo_core.data import read_recording
from magservo_core.errors import MagServoError
from magservo_core.rig import Rig
from magservo_core.tables import write_table
from magservo_model import Model
from magservo_sim.walks import record, record_bag
from magservo_sim.world import World

LONG_PATH = 10_000
HOUR_OF_POSES = 7200
TRAINING_SIZES = (10_000, 100_000)
# The command reports its own memory, since `ru_maxrss` would start from that of this process.
_MEASURED = """
import pathlib, sys, magservo_cli.main
code = magservo_cli.main.run(sys.argv[1:])
print(pathlib.Path("/proc/self/status").read_text())
sys.exit(code)
"""


def run(model: Model, rig: Rig, seeds: Sequence[int], announce: Announce) -> Results:
    results = Results(seeds)
    with threadpool_limits(1):
        announce("steps")
        results.tables["Servo.step on the 12 starts, one core"] = _steps(model, rig, seeds[:3])
        announce("planners")
        results.tables["Planners, one core"] = planners.compare(model, rig, seeds)
    announce("waits")
    results.tables["Waits"] = {name: {"seconds": s} for name, s in _waits(model, rig).items()}
    return results


def training(rig: Rig, announce: Announce) -> Table:
    """`magservo train` as a process of its own, on tables of two sizes."""
    table: Table = {}
    with tempfile.TemporaryDirectory() as folder:
        for size in TRAINING_SIZES:
            announce(f"training on {size:,} poses")
            data = Path(folder, f"{size}.csv")
            write_table(record(rig, size, np.random.default_rng(1)), data)
            seconds, megabytes = _command("train", str(data), "-o", f"{data}.npz")
            table[f"{size:,} poses"] = {"seconds": seconds, "peak MB": megabytes}
    return table


class _Stopwatch:
    """A controller that notes each step's time and mode."""

    def __init__(self, inner: Controller, laps: list[tuple[float, str]]) -> None:
        self.start, self._inner, self._laps = inner.start, inner, laps

    def step(self, field: Array, moved: Array | None, /) -> Step:
        started = time.perf_counter()
        step = self._inner.step(field, moved)
        self._laps.append((time.perf_counter() - started, step.mode))
        return step


def _steps(model: Model, rig: Rig, seeds: Sequence[int]) -> Table:
    def laps_of(profile: str) -> list[tuple[float, str]]:
        laps: list[tuple[float, str]] = []
        plain = servo_contender(model, rig, profile)
        timed = Contender(lambda **given: _Stopwatch(plain.make(**given), laps))
        for seed in seeds:
            twelve_starts(timed, rig, seed)
        return laps

    table: Table = {}
    paper, default = laps_of("paper"), laps_of("default")
    rows = {
        "paper": paper,
        "default": default,
        "default, coarse steps alone": [lap for lap in default if lap[1] == "coarse"],
    }
    for name, laps in rows.items():
        median, tail = 1e3 * np.percentile([seconds for seconds, _ in laps], [50, 95])
        table[name] = {"median ms": median, "95th percentile ms": tail}
        table[name]["paper / this, at the 95th"] = table["paper"]["95th percentile ms"] / tail
    return table


def _waits(model: Model, rig: Rig) -> dict[str, float]:
    rng = np.random.default_rng(1)
    world = World(rig, rng)
    targets = [Target(world.frames(tasks.WAYPOINT_FRAMES)) for _ in range(LONG_PATH)]
    servo = Servo(model)

    def first_step() -> None:
        servo.start(targets)
        servo.step(world.frames(1)[0], np.zeros(6))

    with tempfile.TemporaryDirectory() as folder:
        bag = Path(folder, "bag")
        record_bag(rig, HOUR_OF_POSES, rng, bag)
        return {
            "magservo --help": min(_command("--help")[0] for _ in range(3)),
            f"first step of {LONG_PATH:,} waypoints": _timed(first_step),
            f"read a bag of {HOUR_OF_POSES:,} poses": _timed(lambda: read_recording([bag])),
        }


def _timed(job: Callable[[], Any]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def _command(*arguments: str) -> tuple[float, float]:
    """The seconds and peak megabytes that a `magservo` command takes."""
    started = time.perf_counter()
    command = [sys.executable, "-c", _MEASURED, *arguments]
    child = subprocess.run(command, capture_output=True, text=True)
    if child.returncode:
        raise MagServoError(f"`magservo {' '.join(arguments)}` failed. Run it alone to see why.")
    return time.perf_counter() - started, memory.megabytes(child.stdout, "VmHWM")
