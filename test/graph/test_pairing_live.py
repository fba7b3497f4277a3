"""Moves and frames pair up despite a slow board, a ringing fixture and a sensor's wrong clock."""

import numpy as np
import pytest

pytest.importorskip("magservo_msgs", reason="needs ROS 2; use ./run test")

from magservo_msgs.msg import Field
from rclpy.duration import Duration
from std_msgs.msg import Header

from magservo_control.goal import Goal
from magservo_core.arrays import MICROTESLA, MM
from magservo_core.rig import load_rig
from magservo_core.ros import qos
from magservo_core.ros.convert import field_to_msg
from magservo_core.scratch import scratch_twin
from magservo_core.twin_link import board_port
from magservo_sensor.stream import BoardStream

NOISE_CEILING = 2.5 * MICROTESLA  # six deviations; a frame from 0.5 mm away is over it


@pytest.fixture(scope="module")
def skew():
    return {"seconds": 0}


@pytest.fixture(scope="module")
def slow(start_live, skew):
    """The frames come from a user's own node, whose clock is `skew` off."""
    changes = {"board": {"delay": 0.2}, "arm": {"settle": 0.6}, "servo": {"refine_frames": 4}}
    with scratch_twin(**changes) as rig_path, start_live(rig_path) as live:
        live.processes.stop("sensor")
        live.until(lambda: live.probe.count_publishers("field") == 0)
        live.twin.inject(ringing=2 * MM)
        publisher = live.probe.create_publisher(Field, "field", qos.SENSOR)

        def publish(reading):
            stamp = live.probe.get_clock().now() + Duration(seconds=skew["seconds"])
            header = Header(stamp=stamp.to_msg())
            publisher.publish(field_to_msg(reading.field, header, reading.sequence))

        stream = BoardStream(live.rig.board, board_port(load_rig(rig_path)), publish)
        stream.start()
        try:
            yield live
        finally:
            stream.close()


def mismatch(live, field, pose):
    return np.abs(field - live.world.scene.reading(pose)).max()


@pytest.mark.parametrize("seconds", [7, -7])
def test_the_first_frame_after_a_step_shows_the_settled_pose(slow, skew, seconds):
    skew["seconds"] = seconds
    slow.robot.step(np.array([np.sign(seconds) * 3 * MM, 0, 0, 0, 0, 0]))
    assert mismatch(slow, slow.robot.frames(1)[0], slow.robot.pose()) < NOISE_CEILING


def test_every_frame_that_the_controller_uses_shows_the_settled_pose(slow, skew):
    skew["seconds"] = -7
    slow.teach("near", (6, 0, 0))
    outcome = slow.robot.servo(Goal(name="near"))
    assert outcome.reached, outcome.status
    assert (
        max(mismatch(slow, record.field, record.pose) for record in outcome.steps) < NOISE_CEILING
    )
