import errno
import queue
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
import serial
from numpy.testing import assert_allclose

from magservo_core.errors import DeviceError, InputError
from magservo_core.rig import Board, Rig, load_rig
from magservo_sensor import stream as stream_module
from magservo_sensor.port import open_port, port_of
from magservo_sensor.stream import BoardStream
from magservo_sensor.wire import encode

BOARD = Board()


@pytest.fixture
def listen(cable):
    streams = []

    def listen(on_reading):
        streams.append(BoardStream(BOARD, cable.path, on_reading))
        streams[-1].start()
        return streams[-1]

    yield listen
    for stream in streams:
        stream.close()


def first_near(readings, frame):
    while not abs((reading := readings.get(timeout=20)).raw - frame).max() < 5e-6:
        pass
    return reading


def test_frames_resume_after_the_cable_is_pulled(cable, listen, noisy):
    readings = queue.Queue()
    stream = listen(readings.put)
    cable.keep_sending(lambda: encode(BOARD, noisy()))
    before = first_near(readings, noisy())
    cable.unplug()
    cable.plug()
    cable.keep_sending(lambda: encode(BOARD, -noisy()))
    assert first_near(readings, -noisy()).sequence > before.sequence
    assert stream.disconnections == 1


def test_frames_that_queued_during_a_stall_are_dropped(cable, listen, noisy, monkeypatch):
    readings, resume, late = queue.Queue(), threading.Event(), [0.0]
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + late[0])
    monkeypatch.setattr(stream_module, "time", clock)
    listen(lambda reading: (readings.put(reading), resume.wait(20)))
    cable.keep_sending(lambda: encode(BOARD, noisy()))
    readings.get(timeout=20)
    cable.hush()
    cable.send(b"\n" + encode(BOARD, 2 * noisy()) * 2)
    late[0] = 10.0
    resume.set()
    cable.keep_sending(lambda: encode(BOARD, -noisy()))
    while not np.allclose((raw := readings.get(timeout=20).raw), -noisy(), atol=5e-6):
        assert_allclose(raw, noisy(), atol=5e-6)


def test_a_missing_port_is_named(tmp_path):
    with pytest.raises(DeviceError, match="ttyUSB9 does not exist"):
        open_port(tmp_path / "ttyUSB9", 115200, 0)


def test_a_second_reader_is_turned_away(cable):
    with open_port(cable.path, 115200, 0), pytest.raises(DeviceError, match="in use"):
        open_port(cable.path, 115200, 0)


def test_a_plain_file_is_not_taken_for_a_port(tmp_path):
    (tmp_path / "notes").touch()
    with pytest.raises(DeviceError, match="does not work as a serial port"):
        open_port(tmp_path / "notes", 115200, 0)


def test_a_forbidden_port_gets_the_command_that_opens_it(cable, monkeypatch):
    def refuse(*args, **kwargs):  # file modes would not stop root, who often runs CI
        raise serial.SerialException(errno.EACCES, "Permission denied")

    monkeypatch.setattr(serial, "Serial", refuse)
    with pytest.raises(DeviceError, match=f"usermod -aG {cable.path.group()}"):
        open_port(cable.path, 115200, 0)


def test_a_real_rig_must_name_its_port():
    with pytest.raises(InputError, match=r"board\.port"):
        port_of(Rig())


def test_a_twin_never_opens_a_real_port(cable):
    twin = load_rig()
    assert port_of(twin.replace(board=twin.board.replace(port=str(cable.path)))) != cable.path
