"""The driver in real time, over TCP, against the twin's devices."""

import socket
import threading
import uuid

import numpy as np
import pytest

from magservo_arm.commands import Command, Kind
from magservo_arm.connection import connect
from magservo_arm.probe import probe
from magservo_core import poses
from magservo_core.arrays import DEG, MM
from magservo_core.errors import DeviceError, InputError, RefusedError
from magservo_core.twin_link import TwinLink
from magservo_sim.devices import TwinDevices

STEP = np.array([1 * MM, 0, 0, 0, 0, 0])


@pytest.fixture
def rig(twin_rig):
    return twin_rig.replace(name=f"arm_{uuid.uuid4().hex[:8]}", arm={"speed": 0.25, "settle": 0.0})


@pytest.fixture
def twin(rig):
    with TwinDevices(rig, np.random.default_rng(0)) as devices:
        yield devices.link


@pytest.fixture
def bystander():
    """A listening socket that stands for a real arm, and that nobody should talk to."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def names(twin):
    return [name for _, name in twin.requests()]


def test_the_probe_goes_out_and_back_on_each_axis(rig, twin):
    with connect(rig) as arm:
        start, moves = arm.pose(), list(probe(arm))
        assert np.all(poses.magnitude(poses.between(start, arm.pose())) < (0.3 * MM, 0.2 * DEG))
    assert [move.axis for move in moves[::2]] == list(poses.AXES)
    for move in moves:
        scale = poses.per_axis(MM, DEG)
        assert np.abs(move.commanded / scale).sum() == pytest.approx(1)
        assert move.measured / scale == pytest.approx(move.commanded / scale, abs=0.1)
        assert move.started < move.ended


def test_a_real_rig_needs_an_address_and_an_enable(real_rig, twin):
    with pytest.raises(InputError, match=r"arm\.address"), connect(real_rig):
        pass
    port, _ = twin.arm_endpoint()
    with connect(real_rig.replace(arm={"address": "127.0.0.1", "port": port})) as arm:
        with pytest.raises(RefusedError, match="not enabled"):
            arm.step(STEP)
        assert not names(twin)
        arm.enable()
        assert arm.step(STEP) == pytest.approx(STEP, abs=0.2 * MM)


def test_a_simulated_rig_ignores_its_address(rig, bystander):
    host, port = bystander.getsockname()
    aimed = rig.replace(arm={"address": host, "port": port})
    with pytest.raises(DeviceError, match="not running"), connect(aimed):
        pass
    with TwinDevices(aimed, np.random.default_rng(0)), connect(aimed) as arm:
        arm.step(STEP)
    with pytest.raises(BlockingIOError):
        bystander.accept()


def test_a_simulated_rig_sends_no_command_to_a_controller_that_is_not_its_twin(
    rig, twin, monkeypatch
):
    port, _ = twin.arm_endpoint()
    monkeypatch.setattr(TwinLink, "arm_endpoint", lambda _: (port, "another twin's token"))
    with pytest.raises(DeviceError, match="not this rig's twin"), connect(rig):
        pass
    assert not names(twin)


def test_an_exception_in_the_caller_stops_the_arm(rig, twin, eventually):
    with pytest.raises(KeyboardInterrupt), connect(rig):
        raise KeyboardInterrupt
    eventually(lambda: names(twin) == ["set_arm_stop"])


def test_an_exception_in_the_driver_stops_the_arm(rig, twin, monkeypatch, eventually):
    crashes = []
    monkeypatch.setattr(threading, "excepthook", crashes.append)
    with connect(rig) as arm:
        monkeypatch.setattr(arm, "on_reading", lambda _: names(twin) and 1 / 0)
        with pytest.raises(DeviceError):
            arm.step(STEP)
        eventually(lambda: names(twin) == ["movel", "set_arm_stop"] and crashes)


def test_a_stop_from_another_thread_cuts_a_waiting_move_short(rig, twin, eventually):
    twin.inject(arm="stall")
    with connect(rig) as arm:
        stopper = threading.Thread(target=lambda: (eventually(twin.requests), arm.stop()))
        stopper.start()
        with pytest.raises(DeviceError, match="on request"):
            arm.run(Command(Kind.STEP, increment=3 * STEP))
        stopper.join()


def test_after_a_dropped_link_the_driver_redials_only_to_stop_the_arm(rig, twin, eventually):
    twin.inject(arm="drop")
    with connect(rig) as arm:
        with pytest.raises(DeviceError, match="link to the arm was lost"):
            arm.step(STEP)
        eventually(lambda: names(twin) == ["movel", "set_arm_stop"])
        with pytest.raises(RefusedError, match="magservo reset"):
            arm.step(STEP)
