"""The display node: markers, paths and TF for RViz.

It is a process of its own so that drawing never delays the controller, and so that the taught
poses, which it draws, stay out of the controller's reach.
"""

from collections import deque
from contextlib import suppress
from importlib.util import find_spec

import numpy as np
from geometry_msgs.msg import PoseStamped, TransformStamped
from magservo_msgs.msg import Field, Latent, Status
from nav_msgs.msg import Path
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from magservo_control.ros import markers
from magservo_core import poses
from magservo_core.arrays import MM, Array, Mask
from magservo_core.errors import InputError
from magservo_core.graph import ARM_FRAME, BOARD_FRAME, TOOL_FRAME
from magservo_core.ros import convert, qos
from magservo_core.ros.node import RigNode, run_node
from magservo_core.store import Store

_PERIOD = 0.1
_TRAIL, _TRAIL_SPACING = 2000, 0.2 * MM
_IDLE_PERIODS = 30  # without a step, after which the mode reads "idle"


class DisplayNode(RigNode):
    def __init__(self) -> None:
        super().__init__("display")
        self._store = Store(self.rig_path)
        self._background: Array = np.zeros((self.rig.board.sensors, 3))
        self._read_background()
        self._field: Field | None = None
        self._mask: Mask = np.ones(self.rig.board.sensors, dtype=bool)
        self._status, self._quiet = Status(), _IDLE_PERIODS
        self._executed: deque[PoseStamped] = deque(maxlen=_TRAIL)
        self._estimates: dict[int, Array] = {}  # of each waypoint, where no poses are stored
        self._taught: Array | None = None

        self._rig_markers = self.create_publisher(MarkerArray, "markers/rig", qos.LATCHED)
        self._field_markers = self.create_publisher(MarkerArray, "markers/field", qos.SENSOR)
        self._mode_markers = self.create_publisher(MarkerArray, "markers/mode", qos.SENSOR)
        self._reference = self.create_publisher(Path, "path/reference", qos.LATCHED)
        self._trail = self.create_publisher(Path, "path/executed", qos.LATCHED)
        self.create_subscription(Field, "field", self._on_field, qos.NEWEST)
        self.create_subscription(Latent, "latent", self._on_latent, qos.NEWEST)
        self.create_subscription(Status, "status", self._on_status, qos.SENSOR)
        self.create_timer(_PERIOD, self._draw)
        self._rig_markers.publish(markers.rig_markers(self.rig, self.header(ARM_FRAME)))
        self._urdf: str | None = None
        self._set_urdf = self.create_client(SetParameters, "robot_state_publisher/set_parameters")
        self.create_subscription(String, "robot_description", self._on_urdf, qos.LATCHED)
        if find_spec("tf2_msgs"):
            self._start_tf()

    def _start_tf(self) -> None:
        from tf2_msgs.msg import TFMessage

        fixed = self.create_publisher(TFMessage, "tf_static", qos.LATCHED)
        moving = self.create_publisher(TFMessage, "tf", qos.SENSOR)
        board = self._stamped(markers.board_pose(self.rig))
        fixed.publish(TFMessage(transforms=[_transform(board, BOARD_FRAME)]))

        def follow(tool: PoseStamped) -> None:
            moving.publish(TFMessage(transforms=[_transform(tool, TOOL_FRAME)]))

        self.create_subscription(PoseStamped, "arm/pose", follow, qos.NEWEST)

    def _read_background(self) -> None:
        with suppress(InputError):  # the controller reports a damaged file
            if (background := self._store.background()) is not None:
                self._background = background

    def _on_urdf(self, msg: String) -> None:
        self._urdf = msg.data

    def _pass_urdf_on(self) -> None:
        """Only the driver knows the arm, and robot_state_publisher takes it only as a parameter."""
        if self._urdf is not None and self._set_urdf.service_is_ready():
            urdf = Parameter("robot_description", value=self._urdf).to_parameter_msg()
            self._set_urdf.call_async(SetParameters.Request(parameters=[urdf]))
            self._urdf = None

    def _on_field(self, msg: Field) -> None:
        self._field = msg

    def _on_latent(self, msg: Latent) -> None:
        self._mask = np.array(msg.mask)

    def _on_status(self, msg: Status) -> None:
        if msg.goal != self._status.goal:
            self._begin(msg.name)
        self._status, self._quiet = msg, 0
        pose, error = convert.pose_from_msg(msg.pose), np.array(msg.error)
        if self._taught is None and np.isfinite(error).all():
            self._estimates[msg.waypoint] = poses.compose(pose, error)
        last = convert.pose_from_msg(self._executed[-1].pose) if self._executed else None
        if last is None or np.linalg.norm(pose[:3] - last[:3]) > _TRAIL_SPACING:
            self._executed.append(self._stamped(pose))

    def _begin(self, name: str) -> None:
        self._read_background()
        self._executed.clear()
        self._estimates.clear()
        self._taught = None
        with suppress(InputError):  # the goal came as frames, under no name
            self._taught = self._store.taught(name).poses
            self._publish_reference(list(self._taught))

    def _draw(self) -> None:
        self._pass_urdf_on()
        header, status = self.header(ARM_FRAME), self._status
        if self._field and self._field_markers.get_subscription_count():
            with suppress(InputError):  # the sensor node reports a frame of the wrong size
                field = convert.field_from_msg(self._field, len(self._mask)) - self._background
                mask = self._mask.copy()
                mask[list(status.masked) if self._quiet < _IDLE_PERIODS else []] = False
                self._field_markers.publish(markers.field_markers(self.rig, field, mask, header))
        if self._mode_markers.get_subscription_count():
            mode = "reached" if status.reached else status.mode
            text = mode if self._quiet < _IDLE_PERIODS else "idle"
            self._mode_markers.publish(markers.mode_markers(self.rig, text, header))
        if self._quiet == 0:
            self._trail.publish(Path(header=header, poses=list(self._executed)))
            if self._taught is None:
                self._publish_reference(list(self._estimates.values()))
        self._field, self._quiet = None, self._quiet + 1

    def _publish_reference(self, waypoints: list[Array]) -> None:
        drawn = [self._stamped(pose) for pose in waypoints[:: 1 + len(waypoints) // _TRAIL]]
        self._reference.publish(Path(header=self.header(ARM_FRAME), poses=drawn))

    def _stamped(self, pose: Array) -> PoseStamped:
        return convert.stamped_pose_to_msg(pose, self.header(ARM_FRAME))


def _transform(stamped: PoseStamped, child: str) -> TransformStamped:
    msg = TransformStamped(header=stamped.header, child_frame_id=child)
    shift, place = msg.transform.translation, stamped.pose.position
    shift.x, shift.y, shift.z = place.x, place.y, place.z
    msg.transform.rotation = stamped.pose.orientation
    return msg


def main() -> int:
    return run_node(DisplayNode)


if __name__ == "__main__":
    raise SystemExit(main())
