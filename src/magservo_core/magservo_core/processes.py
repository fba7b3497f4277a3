"""Running the graph as plain processes, for where there is no `ros2 launch`."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from magservo_core import graph
from magservo_core.errors import DeviceError
from magservo_core.rig import load_rig

_GRACE = 5.0
_PR_SET_PDEATHSIG = 1


def ros_is_installed() -> bool:
    return all(find_spec(name) for name in ("rclpy", "magservo_msgs"))


class Processes:
    """A rig's processes, by name. Their output goes to `log`, or else to this process's own."""

    def __init__(self, rig_path: Path, log: IO[Any] | int | None = None) -> None:
        self.rig_path, self.rig = rig_path.resolve(), load_rig(rig_path)
        self.plan = {p.name: p for p in graph.processes(self.rig_path, self.rig.simulated)}
        self.running: dict[str, subprocess.Popen[bytes]] = {}
        self._log = log

    def start(self, process: graph.Process) -> None:
        command = [sys.executable, "-m", process.module, *process.arguments]
        for name, value in process.parameters.items():  # ROS reads each value as YAML
            command += ["--ros-args", "-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        prctl = ctypes.CDLL(None).prctl
        self.running[process.name] = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            env=os.environ | graph.ONE_THREAD,
            # Even a parent that is killed outright leaves nothing behind.
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
        )

    def stop(self, *names: str, how: signal.Signals = signal.SIGTERM) -> None:
        """Signal these processes and wait for them. One that lingers is killed."""
        stopping = [self.running.pop(name) for name in names if name in self.running]
        for process in stopping:
            process.send_signal(how)
        for process in stopping:
            try:
                process.wait(_GRACE)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def check(self) -> None:
        """Raise if a process has ended by itself."""
        for name, process in self.running.items():
            if (code := process.poll()) is not None:
                raise DeviceError(f"The {name} process ended with code {code}. See its output.")

    def wait(self) -> None:
        """Block for as long as every process runs."""
        while True:
            self.check()
            time.sleep(0.2)


@contextmanager
def running(rig_path: Path, log: IO[Any] | int | None = None) -> Iterator[Processes]:
    """Start a rig's graph. On leaving, the nodes stop before the twin that they talk to."""
    processes = Processes(rig_path, log)
    try:
        for process in processes.plan.values():
            processes.start(process)
        yield processes
    finally:
        processes.stop(*(name for name in processes.running if name != "twin"))
        processes.stop("twin")
