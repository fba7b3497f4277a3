"""A RealMan arm behind the driver and its guard, in this process and without ROS."""

import itertools
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from magservo_arm.backend import Reading
from magservo_arm.commands import Command, Kind, Outcome, Result, State
from magservo_arm.driver import Driver
from magservo_arm.realman.client import REPLY_TIMEOUT
from magservo_arm.realman.dial import dial
from magservo_arm.thread import DriverThread
from magservo_core.arrays import Array, as_array
from magservo_core.errors import DeviceError, InputError, RefusedError
from magservo_core.rig import Rig

_CHECK_PERIOD = 0.25


class Connection:
    """Blocking calls. Make one with `connect`, which stops the arm on every way out.

    A move that the guard turns down raises `RefusedError`, and one that fails `DeviceError`.
    """

    def __init__(self, rig: Rig) -> None:
        if rig.arm.driver != "realman" and not rig.simulated:
            raise InputError(
                "This works without ROS, so it needs `arm.driver: realman`. With the `topics` "
                "back end, launch the graph and use `magservo jog`."
            )
        self.rig = rig
        self._ids = itertools.count(1)
        self._results: queue.SimpleQueue[Result] = queue.SimpleQueue()
        self._has_read = threading.Event()
        links = [dial(rig)]  # the first here, so that a wrong address raises at once
        self._thread = DriverThread(Driver(rig, self), lambda: links.pop() if links else dial(rig))

    def reading(self) -> Reading:
        """The newest reading, with the joints and the controller's frames."""
        self._has_read.wait(3 * REPLY_TIMEOUT)
        with self._thread.locked() as driver:
            if driver.reading is None:
                raise DeviceError(driver.link_problem)
            return driver.reading

    def pose(self) -> Array:
        return self.reading().pose

    def enable(self) -> None:
        """Allow motion. Call it only once a person has asked for some."""
        with self._thread.locked() as driver:
            driver.enable(True, time.monotonic())

    def step(self, increment: Array) -> Array:
        """Make one bounded step, and return the measured increment."""
        return self.run(Command(Kind.STEP, increment=as_array(increment, (6,), "A step"))).moved

    def run(self, command: Command) -> Result:
        """Carry a command through, leg by leg."""
        while True:
            result = self._exchange(replace(command, owner="connection", id=next(self._ids)))
            if result.outcome is Outcome.REFUSED:
                raise RefusedError(result.reason)
            if result.outcome is Outcome.FAILED:
                raise DeviceError(result.reason)
            if result.outcome is Outcome.DONE:
                return result

    def stop(self) -> None:
        """Halt the arm now, for as long as this connection lasts. Any thread may call it."""
        with self._thread.locked() as driver:
            driver.stop(time.monotonic())

    def close(self) -> None:
        self._thread.close()

    def _exchange(self, command: Command) -> Result:
        with self._thread.locked() as driver:
            driver.submit(command, time.monotonic())
        while self._thread.alive:
            try:
                result = self._results.get(timeout=_CHECK_PERIOD)
            except queue.Empty:
                continue
            if result.id == command.id:
                return result
        raise DeviceError("The driver has failed, and has stopped the arm.")

    def on_result(self, result: Result) -> None:
        self._results.put(result)

    def on_reading(self, reading: Reading) -> None:
        self._has_read.set()

    def on_state(self, state: State) -> None:
        """Results carry all that a blocking caller needs."""


@contextmanager
def connect(rig: Rig) -> Iterator[Connection]:
    """Connect to the rig's arm. A real one will not move before `enable`."""
    with closing(Connection(rig)) as arm:
        arm.reading()
        yield arm
