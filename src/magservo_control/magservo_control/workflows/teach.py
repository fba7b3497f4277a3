"""Teaching targets and paths."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from magservo_control.workflows.readings import check_ready, steady_frames
from magservo_core import envelope, tasks
from magservo_core.arrays import Array
from magservo_core.errors import InputError, RefusedError
from magservo_core.rig import Rig
from magservo_core.robot import Robot
from magservo_core.store import Taught
from magservo_core.tables import read_poses

MAX_WAYPOINTS = 20_000
MAX_READINGS = 2**27
"""Numbers in a taught path: 1 GB, or 20,000 waypoints of 20 frames from 100 chips."""


def centre_of(rig: Rig) -> Array:
    if rig.workspace is None:
        raise InputError(f"The rig '{rig.name}' has no workspace. `magservo rig` writes one.")
    return np.array(rig.workspace.centre)


def plan_path(rig: Rig, source: str, scale: float = 1.0) -> Array:
    """The waypoints of `spiral`, `raster` or a CSV file, all checked against the workspace."""
    centre = centre_of(rig)
    if shape := tasks.PATHS.get(source.lower()):
        path = scaled(shape(centre, tasks.SPACING / _checked(scale)), centre, scale)
        return check_poses(rig, path, f"the {source.lower()}", "Try a smaller --scale.")
    if scale != 1:
        raise InputError("--scale is for the spiral and the raster, not for a file of poses.")
    corners = read_poses(Path(source), centre[3:])
    if max(len(corners), int(tasks.count_steps(corners).sum())) > MAX_WAYPOINTS:
        raise InputError(f"{source} makes over {MAX_WAYPOINTS:,} waypoints. Split the path.")
    remedy = "Poses are in metres in the arm's frame, as is the rig's workspace.centre."
    return tasks.fill_in(check_poses(rig, corners, source, remedy))


def scaled(path: Array, centre: Array, scale: float) -> Array:
    """The poses with their distances from the centre multiplied by `scale`."""
    return np.hstack([centre[:3] + _checked(scale) * (path[:, :3] - centre[:3]), path[:, 3:]])


def check_poses(rig: Rig, path: Array, name: str, remedy: str) -> Array:
    for number, pose in enumerate(path, 1):
        if reason := envelope.end_refusal(rig, pose):
            raise RefusedError(f"Pose {number} of {name} is out of bounds. {reason} {remedy}")
    return path


def teach_target(
    robot: Robot, background: Array | None, frames: int = tasks.TARGET_FRAMES
) -> Taught:
    """Remember the present reading. Nothing moves."""
    if reason := envelope.start_refusal(robot.rig, robot.pose()):
        raise RefusedError(f"A target taught here could never be reached. {reason}")
    reading = steady_frames(robot, frames, background)
    return Taught(reading[None], robot.pose()[None], background, robot.tool_frame())


def teach_path(
    robot: Robot,
    path: Array,
    background: Array | None,
    frames: int = tasks.WAYPOINT_FRAMES,
    progress: Callable[[int], object] = lambda done: None,
) -> Taught:
    """Drive through the poses by the arm's own control, and remember the reading at each."""
    if len(path) * frames * robot.rig.board.sensors * 3 > MAX_READINGS:
        raise InputError("This path's frames would take over 1 GB. Split it, or take fewer frames.")
    check_ready(robot, background)
    readings, reached = [], []
    for pose in path:
        robot.go_to(pose)
        readings.append(steady_frames(robot, frames, background))
        reached.append(robot.pose())
        progress(len(readings))
    return Taught(np.array(readings), np.array(reached), background, robot.tool_frame())


def _checked(scale: float) -> float:
    if not 0.01 <= scale <= 10:
        raise InputError(f"--scale must be from 0.01 to 10, not {scale}.")
    return scale
