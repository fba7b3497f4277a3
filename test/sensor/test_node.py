"""The sensor node as a process of its own, on a pseudo-terminal."""

import os
import secrets
import time
from contextlib import ExitStack

import numpy as np
import pytest

from magservo_core.processes import Processes
from magservo_core.rig import Board, Rig, save_rig
from magservo_sensor.wire import encode

rclpy = pytest.importorskip("rclpy", reason="needs ROS 2")
msgs = pytest.importorskip("magservo_msgs.msg", reason="needs the built workspace")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus  # noqa: E402
from rclpy.context import Context  # noqa: E402
from rclpy.executors import SingleThreadedExecutor  # noqa: E402

from magservo_core.ros import convert, qos  # noqa: E402
from magservo_core.ros.node import ros_context  # noqa: E402


class Watcher:
    """Collects what one rig's sensor node publishes."""

    def __init__(self, name, context):
        self.node = rclpy.create_node("watcher", namespace=name, context=context)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(self.node)
        self.fields, self.statuses = [], []
        self.node.create_subscription(msgs.Field, "field", self.fields.append, qos.LOG)
        self.node.create_subscription(
            DiagnosticArray,
            "/diagnostics",
            lambda msg: self.statuses.extend(s for s in msg.status if name in s.name),
            qos.LOG,
        )

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self.statuses[-1:]
            self.executor.spin_once(timeout_sec=0.05)

    def status(self, level, words):
        """Wait for a new status of this level and wording, and return its values."""
        self.statuses.clear()
        self.until(lambda: any(s.level == level and words in s.message for s in self.statuses))
        return {pair.key: pair.value for pair in self.statuses[-1].values}


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))
    context, name, path = Context(), f"board_{secrets.token_hex(4)}", tmp_path / "rig.yaml"

    def start(board):
        save_rig(Rig(name=name, board=board), path)
        processes = Processes(path)
        processes.start(processes.plan["sensor"])
        stack.callback(processes.stop, "sensor")
        watcher = Watcher(name, context)
        stack.callback(watcher.node.destroy_node)
        return watcher

    with ros_context(context), ExitStack() as stack:
        yield start


def test_the_node_publishes_flagged_frames_and_outlives_an_unplug(start, cable, noisy):
    board = Board(format="justfloat", unit="microtesla", port=str(cable.path), rate=100)
    alive = (np.arange(16) != 4)[:, None]
    watcher = start(board)
    cable.keep_sending(lambda: encode(board, noisy() * alive), rate=100)
    watcher.until(lambda: len(watcher.fields) >= 50)
    frames = [convert.field_from_msg(msg, 16) for msg in watcher.fields]
    assert np.allclose(frames, np.where(alive, noisy(), np.nan), atol=5e-6, equal_nan=True)
    values = watcher.status(DiagnosticStatus.WARN, "chip 4 zero")
    assert (values["Chip 3"], values["Chip 4"]) == ("ok", "zero")
    assert float(values["Rate (Hz)"]) > 0

    cable.unplug()
    assert watcher.status(DiagnosticStatus.ERROR, "plugged in")["Disconnections"] == "1"
    cable.plug()
    cable.keep_sending(lambda: encode(board, noisy()), rate=100)
    watcher.until(lambda: all(watcher.fields[-1].valid))
    assert (np.diff([msg.sequence for msg in watcher.fields]) > 0).all()


def test_with_the_users_own_publisher_the_node_only_watches(start, noisy):
    watcher = start(Board(format="topic"))
    watcher.status(DiagnosticStatus.ERROR, "Nothing publishes")
    assert watcher.node.count_publishers("field") == 0

    publisher = watcher.node.create_publisher(msgs.Field, "field", qos.SENSOR)
    message = msgs.Field(field=convert.floats(noisy()), valid=[chip != 2 for chip in range(16)])
    watcher.node.create_timer(0.05, lambda: publisher.publish(message))
    watcher.status(DiagnosticStatus.WARN, "chip 2 invalid")
