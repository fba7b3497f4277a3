"""What RViz is set up to show is there to be shown."""

from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

pytest.importorskip("magservo_msgs", reason="needs ROS 2; use ./run test")

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path as PathMsg
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from magservo_control.goal import Goal
from magservo_core import graph
from magservo_core.ros import qos
from magservo_core.ros.convert import pose_from_msg

CONFIG = yaml.safe_load((Path(__file__).parents[2] / "config" / "servo.rviz").read_text())
MANAGER = CONFIG["Visualization Manager"]
DISPLAYS = [display for display in MANAGER["Displays"] if "Grid" not in display["Class"]]
TYPES = {"MarkerArray": MarkerArray, "Path": PathMsg, "Pose": PoseStamped, "RobotModel": String}


def topic_of(display):
    return display.get("Topic") or display["Description Topic"]


@pytest.fixture(scope="module")
def shown(module_live):
    """Subscribe as RViz would, then follow a path with a dead chip. Messages by topic."""
    live, received = module_live, {}
    live.processes.start(graph.display(live.store.rig_path))
    for display in DISPLAYS:
        topic = topic_of(display)
        profile = QoSProfile(
            depth=topic["Depth"],
            reliability=ReliabilityPolicy[topic["Reliability Policy"].upper()],
            durability=DurabilityPolicy[topic["Durability Policy"].upper().replace(" ", "_")],
        )
        messages = received[topic["Value"]] = []
        kind = TYPES[display["Class"].partition("/")[2]]
        live.probe.listen(kind, topic["Value"], messages.append, profile)
    live.until(lambda: received["markers/field"])
    live.twin.inject(dead=[5])
    live.teach("path", (2, 0, 0), (4, 0, 0), (4, 2, 0))
    assert live.robot.servo(Goal(name="path")).reached
    live.until(lambda: received["markers/mode"][-1].markers[0].text == "reached")
    return received


@pytest.mark.parametrize("display", DISPLAYS, ids=lambda display: display["Name"])
def test_each_topic_arrives_with_the_configs_type_qos_and_frame(module_live, shown, display):
    msg = module_live.until(lambda: shown[topic_of(display)["Value"]])[-1]
    if isinstance(msg, String):
        frames = {ElementTree.fromstring(msg.data).find("link").get("name")}
    else:
        frames = {part.header.frame_id for part in getattr(msg, "markers", [msg])}
    assert frames == {MANAGER["Global Options"]["Fixed Frame"]}


def test_a_masked_chip_is_red_and_has_no_arrow_and_every_point_is_finite(shown):
    chips, *arrows = shown["markers/field"][-1].markers
    assert [index for index, colour in enumerate(chips.colors) if colour.g < 0.5] == [5]
    assert [arrow.id for arrow in arrows if arrow.action == Marker.DELETE] == [5]
    assert np.isfinite([(p.x, p.y, p.z) for arrow in arrows for p in arrow.points]).all()


def test_the_executed_path_ends_where_the_reference_does(module_live, shown):
    reference, executed = (
        np.array([pose_from_msg(stamped.pose) for stamped in shown[topic][-1].poses])
        for topic in ("path/reference", "path/executed")
    )
    np.testing.assert_array_equal(reference, module_live.store.taught("path").poses)
    np.testing.assert_allclose(executed[-1, :3], reference[-1, :3], atol=1e-3)


@pytest.mark.skipif(not find_spec("tf2_msgs"), reason="tf2 is not installed")
@pytest.mark.usefixtures("shown")
def test_tf_has_the_board_and_the_tool(module_live):
    from tf2_msgs.msg import TFMessage

    received = []
    module_live.probe.listen(TFMessage, "tf_static", received.append, qos.LATCHED)
    module_live.probe.listen(TFMessage, "tf", received.append, qos.SENSOR)
    module_live.until(lambda: len({msg.transforms[0].child_frame_id for msg in received}) == 2)
    frames = {msg.transforms[0].child_frame_id: msg.transforms[0] for msg in received}
    assert frames["board"].transform.translation.z == module_live.rig.board.surface
    assert frames["tool"].header.frame_id == graph.ARM_FRAME
