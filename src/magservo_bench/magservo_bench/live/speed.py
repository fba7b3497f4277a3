"""The graph's latency, losses, processor time, memory and start-up, for `magservo bench speed`."""

import time
from typing import Any

import numpy as np

from magservo_bench.live.graph import Graph, live_graph
from magservo_bench.results import Announce, Table
from magservo_control.goal import Goal
from magservo_core import tasks
from magservo_core.arrays import MM, Array

SPEED = 15 * MM


def tables(
    announce: Announce, seconds: float = 20.0, memory_seconds: float = 60.0
) -> dict[str, Table]:
    """Every measurement of this module, by title."""
    announce("graph: latency")
    found = {"From a frame's last serial byte to the arm's socket": latency(seconds)}
    announce("graph: processor time and memory")
    found[f"Nodes, idle and over {memory_seconds:g} s of servoing"] = resources(memory_seconds)
    announce("graph: a long path")
    found["Start of a 10,000-waypoint path"] = long_path_start()
    return found


def latency(seconds: float = 20.0) -> Table:
    """Each row runs for `seconds`. A queued frame is one not acted on when the next arrives."""
    with live_graph() as graph:
        table = {"stepping, 20 Hz": _stepping(graph, seconds)}
        table["continuous, 20 Hz"] = _streaming(graph, seconds)
    with live_graph(board={"rate": 100}) as graph:
        table["continuous, 100 Hz"] = _streaming(graph, seconds)
    return table


def resources(seconds: float = 600.0, idle_seconds: float = 10.0) -> Table:
    """Growth is measured from the end of the first round of goals, which fills caches."""
    with live_graph() as graph:
        before = graph.cpu_seconds()
        time.sleep(idle_seconds)
        idle = {name: now - before[name] for name, now in graph.cpu_seconds().items()}
        places = tasks.spiral(graph.centre)[:15]
        graph.teach("out", places)
        graph.teach("back", places[::-1])
        end, first = time.monotonic() + seconds, None
        while first is None or time.monotonic() < end:
            graph.robot.servo(Goal(name="out"))
            graph.robot.servo(Goal(name="back", speed=SPEED))
            first = first or graph.megabytes()
        last, peak = graph.megabytes(), graph.megabytes("VmHWM")
    return {
        name: {
            "idle % of a core": 100 * idle[name] / idle_seconds,
            "peak MB": peak[name],
            "growth MB": last[name] - first[name],
        }
        for name in last
    }


def long_path_start(waypoints: int = 10_000) -> Table:
    """From the call of `servo` to the first move on the arm's socket."""
    table: Table = {}
    with live_graph() as graph:
        spiral = tasks.spiral(graph.centre)
        there_and_back = np.vstack([spiral, spiral[-2:0:-1]])
        taught = graph.teach("long", np.resize(there_and_back, (waypoints, 7)))
        goals = {
            "by name": Goal(name="long", single_step=True),
            "as frames in the goal": Goal(taught.targets, single_step=True),
        }
        for row, goal in goals.items():
            start = time.monotonic()
            graph.robot.servo(goal)
            table[row] = {
                "seconds": graph.times("move", start)[0] - start,
                "controller's peak MB": graph.megabytes("VmHWM")["controller"],
            }
    return table


def _stepping(graph: Graph, seconds: float) -> dict[str, Any]:
    """The arm stands while frames arrive, so each move answers the latest frame before it."""
    graph.teach("spiral", tasks.spiral(graph.centre))
    start = time.monotonic()
    graph.run_for(Goal(name="spiral"), seconds)
    moves, frames = graph.times("move", start), graph.frame_times()
    return _percentiles(moves - frames[np.searchsorted(frames, moves) - 1])


def _streaming(graph: Graph, seconds: float) -> dict[str, Any]:
    """Every frame is owed one command. They are paired in order, so a late one counts as late."""
    graph.robot.home()
    graph.twin.inject(breathing=10 * MM)
    start = time.monotonic()
    outcome = graph.run_for(Goal(name="centre", speed=SPEED, hold=True), seconds)
    commands, frames = graph.times("move", start), graph.frame_times()
    graph.twin.clear()
    # The latest pairing in which no command precedes its frame.
    latest = np.searchsorted(frames, commands) - 1 - np.arange(len(commands))
    delays = commands - frames[latest.min() :][: len(commands)]
    return _percentiles(delays) | {
        "lost": int(latest[-10:].min() - latest[:10].min()),
        "queued": int(np.sum(delays > 1 / graph.store.rig.board.rate)),
        "ran to the end": outcome.ending == "cancelled",
    }


def _percentiles(delays: Array) -> dict[str, Any]:
    median, high, worst = 1e3 * np.percentile(delays, [50, 99, 100])
    return {"median ms": median, "99th ms": high, "worst ms": worst, "commands": len(delays)}
