"""The rig, a frame and the controller's mode, as RViz markers in the arm's frame."""

import itertools

import numpy as np
from geometry_msgs.msg import Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from magservo_core import poses
from magservo_core.arrays import MICROTESLA, MM, Array, Mask, finite_chips
from magservo_core.rig import Rig
from magservo_core.ros.convert import point_to_msg, pose_to_msg

_GREEN, _GREY = (0.05, 0.35, 0.2, 0.9), (0.8, 0.8, 0.8, 1.0)
_BLUE, _RED = (0.3, 0.65, 1.0, 1.0), (1.0, 0.15, 0.1, 1.0)


def board_pose(rig: Rig) -> Array:
    """A twin's board is known. A real one is drawn under the workspace, along the arm's axes."""
    if rig.twin:
        return np.array(rig.twin.board_pose)
    x, y, z = rig.workspace.centre[:3] if rig.workspace else (0.0, 0.0, 100 * MM)
    surface = z - 100 * MM if rig.board.surface is None else rig.board.surface
    return poses.make_pose([x, y, surface], Rotation.identity())


def rig_markers(rig: Rig, header: Header) -> MarkerArray:
    """The board and the workspace."""
    board, pose = rig.board, board_pose(rig)
    size = (board.cols * board.pitch, board.rows * board.pitch, 2 * MM)
    below = poses.compose(pose, np.array([0, 0, -2 * MM, 0, 0, 0]))
    markers = [_marker(header, "board", Marker.CUBE, below, size, _GREEN)]
    if rig.workspace:
        centre = poses.make_pose(rig.workspace.centre[:3], Rotation.identity())
        box = _marker(header, "workspace", Marker.LINE_LIST, centre, (0.5 * MM, 0, 0), _GREY)
        corners = np.array(list(itertools.product((-1, 1), repeat=3))) * rig.workspace.reach
        edges = (pair for pair in itertools.combinations(corners, 2) if sum(np.equal(*pair)) == 2)
        box.points = [point_to_msg(corner) for edge in edges for corner in edge]
        markers.append(box)
    return MarkerArray(markers=markers)


def field_markers(rig: Rig, field: Array, mask: Mask, header: Header) -> MarkerArray:
    """A cube for each chip, red if it is masked, and an arrow on each of the others."""
    pose, places = board_pose(rig), rig.board.layout()
    sound = mask & finite_chips(field)
    chips = _marker(header, "chips", Marker.CUBE_LIST, pose, (8 * MM, 8 * MM, 2 * MM), _GREY)
    chips.points = [point_to_msg(place) for place in places]
    chips.colors = [_colour(_GREY if trusted else _RED) for trusted in sound]
    markers = [chips]
    for chip, (place, vector) in enumerate(zip(places, field, strict=True)):
        arrow = _marker(header, "field", Marker.ARROW, pose, (1.5 * MM, 4 * MM, 0), _BLUE)
        arrow.id = chip
        if sound[chip] and (strength := np.linalg.norm(vector)) > 0:
            # Fields span two decades, so length grows with the logarithm.
            length = 0.2 * rig.board.pitch * np.log1p(strength / (10 * MICROTESLA))
            arrow.points = [point_to_msg(place), point_to_msg(place + length * vector / strength)]
        else:
            arrow.action = Marker.DELETE
        markers.append(arrow)
    return MarkerArray(markers=markers)


def mode_markers(rig: Rig, text: str, header: Header) -> MarkerArray:
    pose = poses.compose(board_pose(rig), np.array([0, 0, 170 * MM, 0, 0, 0]))
    label = _marker(header, "mode", Marker.TEXT_VIEW_FACING, pose, (0, 0, 12 * MM), _GREY)
    label.text = text
    return MarkerArray(markers=[label])


def _marker(
    header: Header,
    name: str,
    shape: int,
    pose: Array,
    scale: tuple[float, float, float],
    colour: tuple[float, float, float, float],
) -> Marker:
    x, y, z = map(float, scale)
    return Marker(
        header=header,
        ns=name,
        type=shape,
        pose=pose_to_msg(pose),
        scale=Vector3(x=x, y=y, z=z),
        color=_colour(colour),
    )


def _colour(rgba: tuple[float, float, float, float]) -> ColorRGBA:
    return ColorRGBA(**dict(zip("rgba", rgba, strict=True)))
