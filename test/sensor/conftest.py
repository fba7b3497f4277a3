import contextlib
import os
import threading
import tty

import numpy as np
import pytest


class Cable:
    """A pseudo-terminal behind a fixed path, which can be unplugged and plugged in again."""

    def __init__(self, path):
        self.path = path
        self._ends = ()
        self._sender = None
        self._hushed = threading.Event()

    def plug(self):
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        os.set_blocking(self._ends[0], False)
        self.path.symlink_to(os.ttyname(self._ends[1]))

    def unplug(self):
        self.hush()
        self.path.unlink(missing_ok=True)
        for end in self._ends:
            os.close(end)
        self._ends = ()

    def send(self, data):
        os.write(self._ends[0], data)

    def keep_sending(self, make, rate=100):
        """Send `make()` at a steady rate. As on a real wire, bytes that nobody reads are lost."""

        def run():
            while not self._hushed.wait(1 / rate):
                with contextlib.suppress(BlockingIOError):
                    self.send(make())

        self.hush()
        self._hushed.clear()
        self._sender = threading.Thread(target=run)
        self._sender.start()

    def hush(self):
        self._hushed.set()
        if self._sender:
            self._sender.join()


@pytest.fixture
def cable(tmp_path):
    cable = Cable(tmp_path / "ttyUSB0")
    cable.plug()
    yield cable
    cable.unplug()


@pytest.fixture
def noisy():
    """Makes frames of a still board: 16 chips in about 100 µT, with a LIS3MDL's noise."""
    rng = np.random.default_rng(0)
    field = rng.normal(0, 60e-6, (16, 3))
    return lambda: field + rng.normal(0, 0.35e-6, field.shape)
