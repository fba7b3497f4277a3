"""The base of every node, and the one way of running it."""

import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header
from threadpoolctl import threadpool_limits

from magservo_core import graph
from magservo_core.errors import MagServoError
from magservo_core.rig import TWIN_RIG, load_rig

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class RigNode(Node):
    """A node in the namespace of its rig, whose file is `rig_path` or else the parameter `rig`."""

    def __init__(
        self, name: str, rig_path: Path | None = None, context: Context | None = None
    ) -> None:
        self.rig_path = rig_path or _rig_parameter(name)
        self.rig = load_rig(self.rig_path)
        namespace = graph.namespace(self.rig.name, self.rig.simulated)
        super().__init__(name, namespace=namespace, context=context)
        _declare_rig(self, self.rig_path)

    def header(self, frame: str) -> Header:
        """A header stamped now, in one of the frames that `magservo_core.graph` names."""
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=frame)

    def close(self) -> None:
        """Make things safe. `run_node` calls it on every way out, while publishing still works."""


@contextmanager
def ros_context(context: Context | None = None) -> Iterator[None]:
    """Start ROS with discovery on loopback, and shut it down afterwards.

    rclpy's own signal handlers stay off: they would shut down before a stop could be published.
    """
    os.environ.update(graph.discovery_environment(os.environ))
    rclpy.init(context=context, signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.try_shutdown(context=context)


def run_node(make: Callable[[], RigNode]) -> int:
    """Spin a node on one thread until a signal or an exception, and return the exit code."""
    stopping = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stopping.set())
    threadpool_limits(1)  # the matrices are small, and idle BLAS threads spin
    try:
        with ros_context():
            node = make()
            try:
                _spin(node, stopping)
            finally:
                node.close()
                node.destroy_node()
    except MagServoError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def _spin(node: Node, stopping: threading.Event) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    gc.freeze()  # a full collection of everything imported would take several control periods
    with _waking_on_signal(node):
        while not stopping.is_set():
            executor.spin_once()


@contextmanager
def _waking_on_signal(node: Node) -> Iterator[None]:
    """Python's handlers cannot run while the executor waits in C, so a thread ends the wait."""
    wake = node.create_guard_condition(lambda: None)
    reader, writer = socket.socketpair()
    writer.setblocking(False)

    def relay() -> None:
        with reader:
            while reader.recv(1):
                wake.trigger()

    thread = threading.Thread(target=relay, daemon=True)
    thread.start()
    signal.set_wakeup_fd(writer.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(-1)
        writer.close()
        thread.join()


def _rig_parameter(name: str) -> Path:
    """The rig names the namespace, so a short-lived node reads it before the real one is made."""
    reader = Node(name, enable_rosout=False, start_parameter_services=False)
    try:
        return _declare_rig(reader, TWIN_RIG)
    finally:
        reader.destroy_node()


def _declare_rig(node: Node, default: Path) -> Path:
    descriptor = ParameterDescriptor(description="Path of the rig file.", read_only=True)
    return Path(node.declare_parameter("rig", str(default), descriptor).value)
