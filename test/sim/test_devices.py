"""The twin as a serial board and a RealMan controller."""

import signal
import subprocess
import sys
import time
import uuid

import numpy as np
import pytest
import serial
from scipy.spatial.transform import Rotation

from magservo_arm.connection import connect
from magservo_arm.realman import protocol
from magservo_core import poses, twin_link
from magservo_core.arrays import MICROTESLA, MM
from magservo_core.errors import DeviceError, InputError
from magservo_core.rig import load_rig, save_rig
from magservo_physics.scene import Scene
from magservo_sensor.wire import Parser
from magservo_sim.controller import Controller
from magservo_sim.devices import TwinDevices
from magservo_sim.faults import Faults
from magservo_sim.world import World

STEP = np.array([3 * MM, 0, 0, 0, 0, 0])


@pytest.fixture
def rig():
    return load_rig().replace(name=f"sim_{uuid.uuid4().hex[:8]}")


def start(rig, **faults):
    return TwinDevices(rig, np.random.default_rng(0), Faults(**faults))


def frames_of(rig, port):
    parser, deadline = Parser(rig.board), time.monotonic() + 30
    while time.monotonic() < deadline:
        yield from parser.feed(port.read(port.in_waiting or 1))


def open_board(rig):
    return serial.Serial(str(twin_link.board_port(rig)), timeout=1)


def movel(controller, increment, now, speed=20):
    target = protocol.pose_to_wire(poses.compose(controller.drive.pose, increment))
    return controller.handle({"command": "movel", "pose": target, "v": speed}, now)


@pytest.mark.parametrize("wire_format", ["csv", "justfloat"])
def test_the_board_sends_the_field_of_the_true_pose(rig, wire_format):
    rig = rig.replace(board=rig.board.replace(format=wire_format))
    with start(rig) as twin, open_board(rig) as port:
        expected = Scene.from_rig(rig).reading(twin.link.true_pose())
        assert next(frames_of(rig, port)) == pytest.approx(expected, abs=2 * MICROTESLA)


def test_frames_show_a_change_no_sooner_than_the_boards_delay(rig):
    with start(rig, delay=0.3) as twin, open_board(rig) as port:
        changed = time.monotonic()
        twin.link.inject(dead=[0])
        next(frame for frame in frames_of(rig, port) if not frame[0].any())
        assert time.monotonic() - changed >= 0.3


def test_a_ringing_fixture_still_swings_once_the_arm_has_arrived(rig):
    rig = rig.replace(board=rig.board.replace(rate=100))
    with start(rig, ringing=3 * MM) as twin, open_board(rig) as port, connect(rig) as arm:
        arm.step(STEP)
        port.reset_input_buffer()
        settled = Scene.from_rig(rig).reading(twin.link.true_pose())
        errors = (np.abs(frame - settled).max() for frame in frames_of(rig, port))
        assert max(next(errors) for _ in range(20)) > 2 * MICROTESLA


def test_an_unplugged_board_is_gone_until_the_fault_is_cleared(rig):
    with start(rig) as twin:
        twin.link.inject(unplugged=True)
        assert not twin.board_port.exists()
        twin.link.clear()
        with open_board(rig) as port:
            assert next(frames_of(rig, port)).shape == (16, 3)


def test_a_misspelt_fault_and_a_second_twin_are_refused(rig):
    with start(rig) as twin:
        with pytest.raises(InputError, match="frozzen"):
            twin.link.inject(frozzen=True)
        with pytest.raises(DeviceError, match="running already"), start(rig):
            pass
        assert twin.board_port.exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_executable_serves_until_a_signal_and_leaves_no_device(rig, tmp_path, how):
    save_rig(rig, tmp_path / "rig.yaml")
    arguments = ["--rig", str(tmp_path / "rig.yaml"), "--ros-args", "-r", "__node:=twin"]
    with subprocess.Popen([sys.executable, "-m", "magservo_sim.twin", *arguments]) as process:
        try:
            twin_link.TwinLink(rig).wait(60)
        finally:
            process.send_signal(how)
    assert process.returncode == (0 if how == signal.SIGINT else -how)
    with start(rig.replace(name=f"{rig.name}_next")):  # it takes the freed pseudo-terminal
        assert not twin_link.board_port(rig).exists()
    with start(rig) as again:
        assert again.board_port.exists()
    assert not twin_link.twin_folder(rig).exists()


def test_the_emulated_arm_keeps_to_its_speed_and_queues_moves_as_a_real_one_does(rig):
    world = World(rig, np.random.default_rng(0))
    controller, places, finishes = Controller(world), [], []
    movel(controller, 5 * STEP, 0.0)
    movel(controller, 10 * STEP, 0.0)
    for tick in range(100):
        finishes += controller.advance(tick / 100)
        places.append(world.true_pose[0])
    assert [finish["trajectory_state"] for finish in finishes] == [True, True]
    assert places[0] - places[-1] == pytest.approx(30 * MM, abs=0.1 * MM)
    assert 100 * np.abs(np.diff(places)).max() == pytest.approx(0.05, rel=0.01)


def test_a_new_move_wipes_the_emulators_error_as_on_a_real_arm(rig):
    controller = Controller(World(rig, np.random.default_rng(0)))

    def error():
        (reply,) = controller.handle({"command": "get_current_arm_state"}, 0.0)
        return reply["arm_state"]["err"]

    assert movel(controller, 700 * STEP, 0.0)[-1]["trajectory_state"] is False
    assert error() == [0x1003]
    movel(controller, STEP, 0.0)
    assert error() == [0]


def test_the_emulated_arm_reaches_a_workspace_in_any_frame(rig):
    centre = poses.make_pose([0.08, 0.09, 0.09], Rotation.from_euler("z", 2.0))
    rig = rig.replace(workspace={"centre": tuple(centre)}, board={})
    with start(rig), connect(rig) as arm:
        assert arm.step(STEP)[:3] == pytest.approx(STEP[:3], abs=0.1 * MM)
