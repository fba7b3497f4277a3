"""Calling a running driver's services from another program."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from magservo_core import graph
from magservo_core.errors import DeviceError, RefusedError
from magservo_core.rig import Rig
from magservo_core.ros.node import ros_context

_PATIENCE = 8.0
_ATTEMPTS = 8
_DISCOVERY_TIME = 2.0
_STOP = "/arm/stop"


def enable(rig: Rig, on: bool) -> None:
    with _caller() as caller:
        caller.call(SetBool, _service(rig, "enable"), SetBool.Request(data=on))


def reset(rig: Rig) -> None:
    with _caller() as caller:
        caller.call(Trigger, _service(rig, "reset"), Trigger.Request())


def stop(rig: Rig) -> None:
    with _caller() as caller:
        caller.call(Trigger, _service(rig, "stop"), Trigger.Request())


def stop_all() -> Iterator[tuple[str, str]]:
    """Stop each driver as it is discovered. Yields its namespace, and what went wrong if any."""
    seen: set[str] = set()
    with _caller() as caller:
        began = time.monotonic()
        while time.monotonic() - began < (_DISCOVERY_TIME if seen else _PATIENCE):
            found = {name for name, _ in caller.node.get_service_names_and_types()}
            for name in sorted(name for name in found - seen if name.endswith(_STOP)):
                seen.add(name)
                try:
                    caller.call(Trigger, name, Trigger.Request())
                    yield name.removesuffix(_STOP), ""
                except (DeviceError, RefusedError) as error:
                    yield name.removesuffix(_STOP), str(error)
            caller.executor.spin_once(timeout_sec=0.01)


class _Caller:
    def __init__(self, context: Context) -> None:
        self.node = Node(f"arm_client_{os.getpid()}", context=context, enable_rosout=False)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(self.node)

    def call(self, kind: Any, name: str, request: Any) -> None:
        client = self.node.create_client(kind, name)
        deadline = time.monotonic() + _PATIENCE
        while not client.service_is_ready():  # wait_for_service looks only four times a second
            if time.monotonic() > deadline:
                raise DeviceError(
                    f"No driver offers {name}. Check --rig, and that `magservo up` runs."
                )
            self.executor.spin_once(timeout_sec=0.01)
        # A server that has yet to discover this client drops its answer. Asking twice is harmless.
        for _ in range(_ATTEMPTS):
            answer = client.call_async(request)
            self.executor.spin_until_future_complete(answer, _PATIENCE / _ATTEMPTS)
            if answer.done():
                break
        else:
            raise DeviceError(f"The driver did not answer on {name}. Check its log.")
        if not answer.result().success:
            raise RefusedError(answer.result().message)


@contextmanager
def _caller() -> Iterator[_Caller]:
    context = Context()
    with ros_context(context):
        caller = _Caller(context)
        try:
            yield caller
        finally:
            caller.executor.shutdown()
            caller.node.destroy_node()


def _service(rig: Rig, name: str) -> str:
    return f"{graph.namespace(rig.name, rig.simulated)}/arm/{name}"
