"""The driver node as a process of its own, and the commands that talk to it.

The rig is a real one whose address is the emulator's, so the rules for real arms apply.
"""

import io
import os
import secrets
import signal
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from magservo_arm.commands import Kind, Outcome
from magservo_cli.main import run
from magservo_core.arrays import DEG, MM
from magservo_core.processes import Processes
from magservo_core.rig import load_rig, save_rig
from magservo_sim.devices import TwinDevices

pytest.importorskip("rclpy", reason="needs ROS 2")
msgs = pytest.importorskip("magservo_msgs.msg", reason="needs the built workspace")

from geometry_msgs.msg import PoseStamped  # noqa: E402
from sensor_msgs.msg import JointState  # noqa: E402
from std_msgs.msg import String  # noqa: E402

from magservo_control.ros.client import client_node  # noqa: E402
from magservo_control.ros.robot import connect  # noqa: E402
from magservo_core.ros import convert, qos  # noqa: E402

ROUTE = [(0.30, 0.0, 0.255, 0.0, 1.0, 0.0, 0.0)]
STEP = np.array([2 * MM, 0, 0, 0, 0, 0])


@pytest.fixture(scope="module", autouse=True)
def _own_domain():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))
        yield


@contextmanager
def driver_of(rig, path):
    save_rig(rig.replace(name=f"arm_{secrets.token_hex(4)}"), path)
    processes = Processes(path)
    processes.start(processes.plan["driver"])
    try:
        yield processes
    finally:
        processes.stop("driver")


@contextmanager
def lab(twin_rig, real_rig, path, eventually):
    """An emulator, a driver, and a node that keeps what the driver says."""
    with ExitStack() as stack:
        twin = twin_rig.replace(name=f"arm_{secrets.token_hex(4)}")
        link = stack.enter_context(TwinDevices(twin, np.random.default_rng(0))).link
        arm = {"address": "127.0.0.1", "port": link.arm_endpoint()[0], "park": ROUTE, "speed": 0.25}
        processes = stack.enter_context(driver_of(real_rig.replace(arm=arm), path))
        node = stack.enter_context(client_node(path))
        states, results = [], []
        node.listen(msgs.ArmResult, "arm/result", results.append, qos.COMMAND)
        node.listen(msgs.ArmState, "arm/state", states.append, qos.LATCHED)
        commands = node.create_publisher(msgs.ArmCommand, "arm/command", qos.COMMAND)
        eventually(lambda: states and states[-1].connected and commands.get_subscription_count())

        def send(kind, stamp=None):
            stamp = stamp or node.get_clock().now().to_msg()
            increment = convert.fixed(STEP)
            commands.publish(
                msgs.ArmCommand(kind=kind, owner="a", stamp=stamp, increment=increment)
            )

        yield SimpleNamespace(
            path=path,
            link=link,
            processes=processes,
            node=node,
            states=states,
            results=results,
            send=send,
            magservo=lambda *words: run([*words, "--rig", str(path)]),
            sent=lambda: [name for _, name in link.requests()],
            offset=lambda: twin.workspace.offset(link.true_pose()),
        )


@pytest.fixture(scope="module")
def shared_lab(twin_rig, real_rig, tmp_path_factory, eventually):
    with lab(twin_rig, real_rig, tmp_path_factory.mktemp("lab") / "lab.yaml", eventually) as made:
        yield made


@pytest.fixture
def live(shared_lab, eventually):
    """The shared driver, enabled, with no fault and no owner."""
    shared_lab.link.clear()
    assert shared_lab.magservo("enable", "--off") == 0
    eventually(lambda: shared_lab.magservo("reset") == shared_lab.magservo("enable") == 0)
    eventually(lambda: shared_lab.states[-1].enabled)
    shared_lab.results.clear()
    return shared_lab


def test_the_messages_number_kinds_and_outcomes_as_the_driver_does():
    assert all(getattr(msgs.ArmCommand, kind.name) == kind for kind in Kind)
    assert all(getattr(msgs.ArmResult, outcome.name) == outcome for outcome in Outcome)


def test_launch_moves_nothing_and_a_signal_stops_a_move(twin_rig, real_rig, tmp_path, eventually):
    with lab(twin_rig, real_rig, tmp_path / "lab.yaml", eventually) as live:
        live.send(Kind.STEP)
        assert "magservo enable" in eventually(lambda: live.results)[0].reason
        assert not live.sent()
        assert live.magservo("enable") == 0
        live.link.inject(arm="stall")
        live.send(Kind.STEP)
        eventually(live.sent)
        live.processes.stop("driver", how=signal.SIGINT)
        eventually(lambda: live.sent() == ["movel", "set_arm_stop"])
        assert "disabled" in eventually(lambda: live.results[1:])[0].reason


def test_it_publishes_the_joints_and_the_arms_description(live, eventually):
    joints, descriptions = [], []
    live.node.listen(JointState, "joint_states", joints.append, qos.SENSOR)
    live.node.listen(String, "robot_description", descriptions.append, qos.LATCHED)
    eventually(lambda: joints and descriptions)
    assert len(joints[0].position) == 7
    assert all(f'name="{name}"' in descriptions[0].data for name in joints[0].name)


def test_a_replayed_or_unknown_command_is_refused(live, eventually):
    before, stamp = live.sent().count("movel"), live.node.get_clock().now().to_msg()
    stamp.sec -= 5
    live.send(Kind.STEP, stamp)
    live.send(99)
    eventually(lambda: len(live.results) == 2)
    assert "replay" in live.results[0].reason
    assert "99" in live.results[1].reason
    assert live.sent().count("movel") == before


def test_a_second_field_publisher_latches_a_stop_that_outlasts_it(live, eventually, capsys):
    publishers = [live.node.create_publisher(msgs.Field, "field", qos.SENSOR) for _ in range(2)]
    eventually(lambda: "second publisher" in live.states[-1].fault)
    assert live.magservo("reset") == 1
    for publisher in publishers:
        live.node.destroy_publisher(publisher)
    assert live.magservo("jog", "--x", "1") == 1
    assert capsys.readouterr().err.count("second publisher") == 2


def test_stop_finds_the_arm_without_being_told_its_rig(live, eventually, capsys):
    assert run(["stop"]) == 0
    assert f"/{live.node.rig.name}: stopped" in capsys.readouterr().out
    eventually(lambda: "on request" in live.states[-1].fault)
    assert live.sent()[-1] == "set_arm_stop"
    assert live.magservo("enable") == 1


def test_jog_park_and_home(live, capsys):
    start = live.offset()
    assert live.magservo("jog", "--z", "5", "--x", "-2") == 0
    assert (live.offset() - start)[:3] / MM == pytest.approx([-2, 0, 5], abs=0.2)
    assert live.magservo("jog", "--tool", "--z", "5", "--rz", "2") == 0
    assert (live.offset() - start)[[2, 5]] / (MM, DEG) == pytest.approx([0, 2], abs=0.2)
    assert live.magservo("jog", "--z", "-30") == 1
    assert "outside the workspace" in capsys.readouterr().err
    assert live.magservo("park") == 0
    assert live.offset()[2] == pytest.approx(35 * MM, abs=0.2 * MM)
    assert live.magservo("home") == 0
    assert live.offset() == pytest.approx(np.zeros(6), abs=1.5e-3)


def test_teaching_a_route_disables_the_arm_and_keeps_the_poses(live, monkeypatch, tmp_path):
    copy = tmp_path / "copy.yaml"
    copy.write_text(live.path.read_text())
    teach = ["park", "--teach", "--rig", str(copy)]
    assert run(teach) == 1  # it has a route already
    monkeypatch.setattr("sys.stdin", io.StringIO("y\ny\nn\n"))
    assert run([*teach, "--force"]) == 0
    route = np.array(load_rig(copy).arm.park)
    assert route[:, :3] == pytest.approx(np.tile(live.link.true_pose()[:3], (2, 1)), abs=1e-5)
    assert not live.states[-1].enabled


def test_another_arm_is_driven_through_pose_topics(real_rig, tmp_path, eventually):
    path, targets = tmp_path / "other.yaml", []
    arm = {"driver": "topics", "command_topic": "target", "feedback_topic": "present"}
    with driver_of(real_rig.replace(arm=arm), path), client_node(path) as node:
        start = convert.stamped_pose_to_msg(
            np.array(real_rig.workspace.centre), node.header("base")
        )
        node.listen(PoseStamped, "target", targets.append, qos.COMMAND)
        present = node.create_publisher(PoseStamped, "present", qos.SENSOR)
        node.create_timer(0.02, lambda: present.publish((targets or [start])[-1]))
        with connect(path, 60) as robot:
            assert run(["enable", "--rig", str(path)]) == 0
            assert not targets
            assert robot.step(STEP) == pytest.approx(STEP)
        assert targets[0].header.frame_id == "base"


def test_a_twin_drives_its_emulator_even_if_its_rig_names_topics(twin_rig, tmp_path):
    arm = {"driver": "topics", "command_topic": "target", "feedback_topic": "present"}
    with driver_of(twin_rig.replace(arm=arm), tmp_path / "twin.yaml") as made:
        devices = TwinDevices(made.rig, np.random.default_rng(0))
        with devices, connect(made.rig_path, 60) as robot:
            robot.step(STEP)
            assert [name for _, name in devices.link.requests()] == ["movel"]
