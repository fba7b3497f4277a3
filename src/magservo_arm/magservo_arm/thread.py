"""Runs a `Driver` in real time."""

import logging
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from magservo_arm.backend import Backend
from magservo_arm.driver import Driver
from magservo_core.errors import DeviceError

_REDIAL_PERIOD = 0.25

_log = logging.getLogger(__name__)


class DriverThread:
    """Sleeps until the arm sends something or a deadline comes, and redials a lost link.

    Other threads act on the driver directly, through `locked`, so that a command or a stop is on
    the wire without waiting for this one to wake.
    """

    def __init__(self, driver: Driver, dial: Callable[[], Backend]) -> None:
        self._driver = driver
        self._dial = dial
        self._logged = ""
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._wakeups, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        self._thread = threading.Thread(target=self._run, name="arm driver", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @contextmanager
    def locked(self) -> Iterator[Driver]:
        with self._lock:
            try:
                yield self._driver
            finally:
                with suppress(BlockingIOError):  # it has been woken often enough
                    self._waker.send(b".")

    def close(self) -> None:
        """Stop the arm, then end the thread."""
        self._closing.set()
        with self.locked() as driver:
            driver.enable(False, time.monotonic())
        self._thread.join()
        self._waker.close()
        self._wakeups.close()

    def _run(self) -> None:
        try:
            while not self._closing.is_set():
                if self._driver.backend is None:
                    self._connect()
                self._turn()
        finally:  # on an exception too, nothing moves on unwatched
            with self._lock:
                self._driver.close(time.monotonic())

    def _connect(self) -> None:
        """Dialling blocks, so it happens outside the lock."""
        try:
            backend = self._dial()
        except DeviceError as error:
            self._driver.link_problem = str(error)
        else:
            with self._lock:
                self._driver.attach(backend)

    def _turn(self) -> None:
        with self._lock:
            due = self._driver.update(time.monotonic())
            backend = self._driver.backend
            link = None if backend is None else backend.fileno()
        if backend is None:
            self._pause()
            return
        watched = [self._wakeups.fileno()] + ([] if link is None else [link])
        readable, _, _ = select.select(watched, [], [], max(0.0, due - time.monotonic()))
        if self._wakeups.fileno() in readable:
            self._wakeups.recv(4096)

    def _pause(self) -> None:
        if self._logged != self._driver.link_problem:
            self._logged = self._driver.link_problem
            _log.info("Waiting for the arm. %s", self._logged)
        self._closing.wait(_REDIAL_PERIOD)
