import socket
import time
from contextlib import suppress

import numpy as np
import pytest

from magservo_arm.commands import Command, Kind, Outcome
from magservo_arm.driver import Driver
from magservo_arm.realman import protocol
from magservo_arm.realman.client import RealMan
from magservo_sim.controller import Controller
from magservo_sim.faults import Faults
from magservo_sim.world import World

TICK = 0.005


class Bench:
    """The real driver and client, a socket pair and the emulator, on simulated time."""

    def __init__(self, rig, twin, faults):
        self.rig = rig
        self.now = 0.0
        self.world = World(twin, np.random.default_rng(0))
        self.controller = Controller(self.world)
        self.controller.faults = faults
        self.driver = Driver(rig, self)
        self.results, self.readings, self.states, self.requests = [], [], [], []
        self.rewrite = lambda message: [message]  # each reply passes through this
        self.chunk = None  # bytes delivered in a tick; by default all, so that replies merge
        self.plug()

    def on_result(self, result):
        self.results.append(result)

    def on_reading(self, reading):
        self.readings.append(reading)

    def on_state(self, state):
        self.states.append(state)

    def plug(self):
        near, self.far = socket.socketpair()
        self.far.setblocking(False)
        self._decoder, self._unsent = protocol.Decoder(), b""
        self.driver.attach(RealMan(near, self.rig.arm.tolerance))

    def inject(self, **faults):
        self.controller.faults = self.controller.faults.replace(**faults)

    def tick(self):
        self.driver.update(self.now)
        replies = self.controller.advance(self.now)
        with suppress(OSError):
            for request in self._decoder.feed(self.far.recv(65536)):
                self.requests.append((self.now, request))
                replies += self.controller.handle(request, self.now)
        for reply in replies:
            self._unsent += b"".join(map(protocol.encode, self.rewrite(reply)))
        with suppress(OSError):
            self._unsent = self._unsent[self.far.send(self._unsent[: self.chunk]) :]
        self.now += TICK

    def wait(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.tick()

    def until(self, condition, limit=10.0):
        deadline = self.now + limit
        while not condition():
            assert self.now < deadline, "it never happened"
            self.tick()

    def submit(self, kind, owner="test", **fields):
        self.driver.submit(Command(kind, owner, len(self.results), **fields), self.now)

    def ask(self, kind, **fields):
        """Submit a command, and return its result."""
        before = len(self.results)
        self.submit(kind, **fields)
        self.until(lambda: len(self.results) > before)
        return self.results[-1]

    def step(self, *increment, **fields):
        """A step in millimetres and degrees; the axes left out are zero."""
        amounts = np.pad(np.array(increment, float), (0, 6 - len(increment)))
        return self.ask(Kind.STEP, increment=amounts * np.repeat([1e-3, np.pi / 180], 3), **fields)

    def travel(self, kind, **fields):
        """Repeat a command until it is no longer partway, and return every leg's result."""
        legs = [self.ask(kind, **fields)]
        while legs[-1].outcome is Outcome.PARTWAY:
            assert len(legs) < 400, "it never arrived"
            legs.append(self.ask(kind, **fields))
        return legs

    def sent(self, name):
        """The time and content of each request that the arm got whose name starts so."""
        return [(at, sent) for at, sent in self.requests if sent["command"].startswith(name)]

    def place(self, pose):
        """Move the arm as a person would: by its pendant, while the driver is disabled."""
        self.driver.enable(False, self.now)
        self.wait(0.1)
        self.controller.drive.move(np.array(pose), 100, self.now)
        self.until(lambda: self.now > self.controller.drive.rests_at + 0.1)
        self.driver.enable(True, self.now)


@pytest.fixture(scope="session")
def real_rig(twin_rig):
    """The twin's geometry as a real rig. It has no address: tests give it their emulator's."""
    return twin_rig.replace(name="lab", twin=None)


@pytest.fixture
def make_bench(twin_rig):
    made = []

    def make(rig=twin_rig, connected=True, faults=None, **arm):
        rig = rig.replace(arm=rig.arm.replace(**arm))
        made.append(Bench(rig, rig if rig.simulated else twin_rig, Faults(**faults or {})))
        if connected:
            made[-1].until(lambda: made[-1].driver.state.connected)
        return made[-1]

    yield make
    for bench in made:
        bench.driver.close(bench.now)
        bench.far.close()


@pytest.fixture
def bench(make_bench):
    return make_bench()


@pytest.fixture(scope="session")
def eventually():
    """Waits, in real time, until a condition holds, and returns its value."""

    def wait(condition, limit=30.0):
        deadline = time.monotonic() + limit
        while not (value := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.005)
        return value

    return wait
