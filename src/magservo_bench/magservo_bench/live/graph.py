"""A graph to measure, and the goals that keep it busy."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from magservo_bench import memory
from magservo_control.goal import Goal, Outcome
from magservo_control.ros.robot import RosRobot, connect
from magservo_core import tasks
from magservo_core.arrays import Array
from magservo_core.errors import DeviceError
from magservo_core.processes import Processes, running
from magservo_core.scratch import scratch_twin
from magservo_core.store import Store, Taught
from magservo_core.twin_link import TwinLink
from magservo_sim.world import World

STOP = "set_arm_stop"


@dataclass
class Graph:
    processes: Processes
    robot: RosRobot
    twin: TwinLink
    store: Store

    @property
    def centre(self) -> Array:
        assert self.store.rig.workspace is not None  # a twin has one
        return np.array(self.store.rig.workspace.centre)

    def teach(self, name: str, places: Array) -> Taught:
        """Store a path from a copy of the twin, which spares the time of travelling it."""
        world, frames = World(self.store.rig, np.random.default_rng(0)), []
        for place in places:
            world.place(place)
            frames.append(world.frames(tasks.WAYPOINT_FRAMES))
        taught = Taught(np.array(frames), places)
        self.store.save_taught(name, taught, overwrite=True)
        return taught

    def run_for(self, goal: Goal, seconds: float) -> Outcome:
        """Run a goal until it ends or the time is up."""
        return self.robot.servo(goal, lambda r: self.robot.stop() if r.time > seconds else None)

    def times(self, prefix: str, since: float) -> Array:
        """When each command whose name starts with `prefix` reached the arm's socket."""
        requests = self.twin.requests()
        return np.array([t for t, name in requests if t > since and name.startswith(prefix)])

    def frame_times(self) -> Array:
        return np.array(self.twin.frame_times())

    def cpu_seconds(self) -> dict[str, float]:
        def used(folder: Path) -> float:
            fields = (folder / "stat").read_text().rpartition(")")[2].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

        return {name: used(folder) for name, folder in self._proc().items()}

    def megabytes(self, key: str = "VmRSS") -> dict[str, float]:
        """Resident memory, or with `VmHWM` its peak."""
        return {
            name: memory.megabytes((folder / "status").read_text(), key)
            for name, folder in self._proc().items()
        }

    def _proc(self) -> dict[str, Path]:
        nodes = {name: p for name, p in self.processes.running.items() if name != "twin"}
        return {name: Path(f"/proc/{process.pid}") for name, process in nodes.items()}


@contextmanager
def live_graph(**changes: dict[str, Any]) -> Iterator[Graph]:
    """A running graph whose model has made its check moves. `changes` are to the twin's rig."""
    with (
        scratch_twin(**changes) as rig,
        running(rig, subprocess.DEVNULL) as processes,
        connect(rig, 60.0) as robot,
    ):
        graph = Graph(processes, robot, TwinLink(processes.rig), Store(rig))
        graph.teach("centre", graph.centre[None])
        if (first := graph.run_for(Goal(name="centre"), 0.0)).ending == "failed":
            raise DeviceError(f"The graph's first goal failed: {first.status}")
        yield graph
