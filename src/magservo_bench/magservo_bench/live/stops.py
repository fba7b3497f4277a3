"""How soon a streaming arm is told to stop, and how far it goes, for `magservo bench stream`."""

import signal
import time
from collections.abc import Callable

import numpy as np

from magservo_arm.ros import services
from magservo_bench.live.graph import STOP, Graph, live_graph
from magservo_bench.live.speed import SPEED
from magservo_bench.results import Table
from magservo_control.goal import Goal, StepRecord
from magservo_core import tasks
from magservo_core.arrays import MM, Array

_UNDER_WAY = 1.0  # seconds into a straight path, when the tool is at full speed
_AT_REST = 0.5

Fault = Callable[[Graph], Callable[[], float]]
"""It causes a stop, and returns how to find, afterwards, the moment that the clock starts."""


def stream_stops(trials: int = 5) -> Table:
    """The worst of `trials` stops at full speed, with a 50 ms lag and a 50 ms delay."""
    causes = {"frames stop": _silence, "commands stop": _freeze, "cancel": _cancel}
    table: Table = {}
    with live_graph(board={"delay": 0.05}, arm={"lag": 0.05}) as graph:
        ends = graph.centre + np.outer([0, 50 * MM], np.eye(7)[0])
        graph.teach("line", tasks.fill_in(ends))
        for name, fault in causes.items():
            delay, travel = np.max([_stop_once(graph, fault) for _ in range(trials)], axis=0)
            table[name] = {"stop sent ms": 1e3 * delay, "travel mm": travel / MM, "trials": trials}
    return table


def _stop_once(graph: Graph, fault: Fault) -> tuple[float, float]:
    struck: list[tuple[Array, Callable[[], float]]] = []

    def strike(record: StepRecord) -> None:
        if record.time > _UNDER_WAY and not struck:
            struck.append((graph.twin.true_pose(), fault(graph)))

    outcome = graph.robot.servo(Goal(name="line", speed=SPEED), strike)
    time.sleep(_AT_REST)
    measured = np.nan, np.nan  # if the goal ended by itself, as it may on a loaded machine
    if struck and not outcome.reached:
        pose, since = struck[0][0], struck[0][1]()
        travel = float(np.linalg.norm(graph.twin.true_pose()[:3] - pose[:3]))
        measured = graph.times(STOP, since)[0] - since, travel
    graph.twin.clear()
    services.reset(graph.store.rig)
    graph.robot.home()
    return measured


def _silence(graph: Graph) -> Callable[[], float]:
    graph.twin.inject(silent=True)
    return lambda: graph.frame_times()[-1]


def _freeze(graph: Graph) -> Callable[[], float]:
    controller, began = graph.processes.running["controller"], time.monotonic()
    controller.send_signal(signal.SIGSTOP)
    try:
        time.sleep(_AT_REST)
        last_command = graph.times("move", began - _UNDER_WAY)[-1]
    finally:
        controller.send_signal(signal.SIGCONT)
    return lambda: last_command


def _cancel(graph: Graph) -> Callable[[], float]:
    asked = time.monotonic()
    graph.robot.stop()
    return lambda: asked
