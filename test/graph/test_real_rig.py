"""A rig without a `twin` section counts as real. Its nodes run here against the emulator."""

import time
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("magservo_msgs", reason="needs ROS 2; use ./run test")

from magservo_msgs.msg import ArmCommand, Field
from std_srvs.srv import SetBool

from magservo_control.goal import Goal
from magservo_control.ros.client import client_node
from magservo_core.arrays import MM
from magservo_core.errors import RefusedError
from magservo_core.rig import load_rig, save_rig
from magservo_core.ros import qos
from magservo_core.scratch import scratch_twin
from magservo_core.twin_link import board_port
from magservo_model import Model
from magservo_sim.devices import TwinDevices


@pytest.fixture(scope="module")
def module_live(start_live):
    with scratch_twin() as twin_path:
        twin = load_rig(twin_path)
        with TwinDevices(twin, np.random.default_rng(0)) as devices:
            real = twin.replace(
                twin=None,
                board=twin.board.replace(port=str(board_port(twin))),
                arm=twin.arm.replace(address="127.0.0.1", port=devices.link.arm_endpoint()[0]),
                servo={"refine_frames": 8},
            )
            save_rig(real, twin_path.with_name("lab.yaml"))
            with start_live(twin_path.with_name("lab.yaml"), twin) as live:
                yield live


@pytest.fixture
def trained(live, twin_model):
    own = replace(twin_model, info=twin_model.info.replace(simulated=False))
    own.save(live.store.model_path, overwrite=True)


def test_a_real_arm_needs_a_model_of_its_own_and_an_enable(live, twin_model):
    goal = live.far_goal()
    with pytest.raises(RefusedError, match="no model of its own"):
        live.robot.servo(goal)
    twin_model.save(live.store.model_path)
    with pytest.raises(RefusedError, match="learned from a twin"):
        live.robot.servo(goal)
    own = replace(twin_model, info=twin_model.info.replace(simulated=False))
    own.save(live.store.model_path, overwrite=True)
    with pytest.raises(RefusedError, match="not enabled"):
        live.robot.servo(goal)
    assert live.moves(since=0) == []


@pytest.mark.usefixtures("trained")
def test_continuous_mode_is_opt_in(live):
    with pytest.raises(RefusedError, match=r"arm\.streaming"):
        live.robot.servo(live.far_goal(speed=10 * MM))


@pytest.mark.usefixtures("trained")
def test_a_model_that_misreads_its_first_move_is_stopped_and_a_sound_one_runs(live):
    assert live.call(SetBool, "arm/enable", data=True).success
    live.teach("near", (3, 0, 0))
    sound, start = Model.load(live.store.model_path), time.monotonic()
    outputs = ("jacobian.out", "chart.out")
    backwards = {k: -w if k.startswith(outputs) else w for k, w in sound.weights.items()}
    replace(sound, weights=backwards).save(live.store.model_path, overwrite=True)
    assert "failed its check" in live.robot.servo(Goal(name="near")).status
    assert live.moves(start) == ["movel"]
    sound.save(live.store.model_path, overwrite=True)
    assert live.robot.servo(Goal(name="near")).reached


def test_a_twin_of_the_same_name_cannot_reach_the_real_arm(live):
    assert live.call(SetBool, "arm/enable", data=True).success
    with client_node(live.store.rig_path.with_name("twin.yaml")) as twin_side:
        assert twin_side.rig.name == live.rig.name
        commands = twin_side.create_publisher(ArmCommand, "arm/command", qos.COMMAND)
        live.until(
            lambda: twin_side.count_subscribers(live.probe.resolve_topic_name("arm/command"))
        )
        assert commands.get_subscription_count() == 0


@pytest.mark.usefixtures("trained")
def test_a_replayed_bag_latches_a_stop(live):
    assert live.call(SetBool, "arm/enable", data=True).success
    replay, start = [], time.monotonic()
    outcome, _ = live.interrupted(
        lambda: replay.append(live.probe.create_publisher(Field, "field", qos.SENSOR))
    )
    live.probe.destroy_publisher(replay[0])
    assert "second publisher" in outcome.status
    live.assert_stopped(start)
