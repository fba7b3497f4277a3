"""A node for programs that block: it spins on a thread of its own, and they wait on its news."""

import concurrent.futures
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

from rclpy.context import Context
from rclpy.executors import Executor, SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.task import Future

from magservo_core.ros.node import RigNode, ros_context

_POLL = 0.02  # for conditions that no message announces, such as a server's discovery
_T = TypeVar("_T")


class ClientNode(RigNode):
    def __init__(self, rig_path: Path, context: Context) -> None:
        super().__init__(f"client_{os.getpid()}_{id(self):x}", rig_path, context)
        self._news = threading.Condition()

    def listen(self, kind: Any, topic: str, keep: Callable[[Any], object], qos: QoSProfile) -> None:
        """Pass each message to `keep`, then wake whoever waits."""

        def receive(msg: Any) -> None:
            with self._news:
                keep(msg)
                self._news.notify_all()

        self.create_subscription(kind, topic, receive, qos)

    def wait(self, look: Callable[[], _T], timeout: float) -> _T:
        """Return what `look` returns, as soon as that is true or the time is up."""
        deadline = time.monotonic() + timeout
        with self._news:
            while not (seen := look()) and time.monotonic() < deadline:
                self._news.wait(_POLL)
        return seen

    def ask(self, send: Callable[[], Future]) -> Future:
        """Make an action client's request on the spinning thread, and return its future.

        From any other thread, a quick answer can come before rclpy expects it, and is dropped.
        """
        sent: concurrent.futures.Future[Future] = concurrent.futures.Future()

        def task() -> None:
            try:
                sent.set_result(send())
            except Exception as error:  # the caller raises it
                sent.set_exception(error)

        cast(Executor, self.executor).create_task(task)
        return sent.result()

    def wait_for(self, call: Future, timeout: float) -> bool:
        """Whether the call is answered in time."""
        answered = threading.Event()
        call.add_done_callback(lambda _: answered.set())
        return bool(call.done() or answered.wait(timeout))


@contextmanager
def client_node(rig_path: str | Path) -> Iterator[ClientNode]:
    """A spinning `ClientNode` in a ROS context of its own.

    Meanwhile a closed terminal or SIGTERM acts as Ctrl-C does, so that clean-up runs.
    """
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in signal.SIGTERM, signal.SIGHUP:
                if signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, signal.default_int_handler)
                    stack.callback(signal.signal, number, signal.SIG_DFL)
        context = Context()
        stack.enter_context(ros_context(context))
        node = ClientNode(Path(rig_path), context)
        stack.callback(node.destroy_node)
        stack.enter_context(_spinning(node))
        yield node


@contextmanager
def _spinning(node: ClientNode) -> Iterator[None]:
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    wake = node.create_guard_condition(lambda: None)
    finished = threading.Event()

    def spin() -> None:
        while not finished.is_set():
            executor.spin_once()

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        wake.trigger()
        thread.join()
        executor.shutdown()
