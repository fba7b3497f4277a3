"""Exploring the workspace, and recording a training bag on the way."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from magservo_control.workflows.readings import check_ready, sound_frames
from magservo_core import envelope, poses
from magservo_core.arrays import Array
from magservo_core.bags.reader import read_bag
from magservo_core.bags.writer import BagWriter
from magservo_core.errors import RefusedError
from magservo_core.robot import Robot
from magservo_core.tool_frame import check_tool_frame
from magservo_core.walks import FRAMES_PER_POSE, Walk, plan_walks

MAX_LOAD = 0.7
"""The share of a chip's range at which the tool turns back."""
MAX_EMPTY_WALKS = 20
"""In a row, before giving up."""
SATURATION = "The field came near the chips' range."


@dataclass
class Collected:
    poses: int = 0
    """In the bag, with those of earlier sittings."""
    cut_short: Counter[str] = field(default_factory=Counter)
    """How many walks ended early, by reason."""


def collect(
    robot: Robot,
    path: Path,
    count: int,
    background: Array,
    seed: int = 0,
    resume: bool = False,
    overwrite: bool = False,
    epoch: float = 0.0,
    progress: Callable[[int, int], object] = lambda done, due: None,
) -> Collected:
    """Bring the bag at `path` up to `count` poses, each on the disk before the arm moves on.

    `epoch` turns the robot's clock into the time of day. `progress` counts this sitting's poses.
    """
    plan_walks(robot.rig, count, np.random.default_rng(seed))  # refuses bad input before anything
    writer, explorer = BagWriter(path, robot.rig, resume, overwrite), _Explorer(robot, background)
    explorer.begin()
    with writer as bag:
        earlier, result, empty = bag.stops, Collected(), 0
        if earlier:
            check_tool_frame(str(path), read_bag(path).tool_frame, robot.tool_frame())
        bag.write_setup(epoch + robot.now(), robot.tool_frame(), background)
        rng = np.random.default_rng([seed, earlier])  # a later sitting goes to other places
        while bag.stops < count:
            for walk in plan_walks(robot.rig, count - bag.stops, rng):
                bag.start_episode(epoch + robot.now())
                empty += 1
                try:
                    for start, frames in explorer.visit(walk):
                        bag.write_stop(epoch + start, epoch + robot.now(), robot.pose(), frames)
                        bag.flush()
                        empty = 0
                        progress(bag.stops - earlier, count - earlier)
                except _BlockedError as blocked:
                    result.cut_short[str(blocked)] += 1
                    if empty == MAX_EMPTY_WALKS:
                        raise RefusedError(
                            f"{empty} walks in a row were blocked. {blocked} Change the workspace, "
                            "then continue with --resume."
                        ) from None
        result.poses = bag.stops
    return result


class _BlockedError(Exception):
    """This place cannot be visited, though others may."""


class _Explorer:
    """Moves between offsets in the workspace, never so far at once that a chip could saturate."""

    def __init__(self, robot: Robot, background: Array) -> None:
        assert robot.rig.workspace is not None  # plan_walks has checked
        self._robot, self._workspace, self._background = robot, robot.rig.workspace, background
        self._lowest = envelope.floor(robot.rig) - self._workspace.centre[2]
        self._place: Array = np.zeros(6)
        self._load = 1.0

    def begin(self) -> None:
        check_ready(self._robot, self._background)
        self._robot.go_to(self._workspace.pose_at(self._place))
        self._load = self._load_of(self._robot.frames(1))
        if self._load > MAX_LOAD:
            raise RefusedError(
                f"At the workspace's centre the field is {self._load:.0%} of the chips' range "
                "(board.full_scale). Set the workspace higher."
            )

    def visit(self, walk: Walk) -> Iterator[tuple[float, Array]]:
        """At each stop, yield when its frames began, and the frames."""
        for place in walk.way:
            self._approach(place, 1)
        for place in walk.stops:
            yield self._approach(place, FRAMES_PER_POSE)

    def _approach(self, goal: Array, frames: int) -> tuple[float, Array]:
        goal = np.maximum(goal, [-np.inf, -np.inf, self._lowest, -np.inf, -np.inf, -np.inf])
        while (share := self._safe_share(goal)) < 1:
            self._move(self._place + share * (goal - self._place), 1)
        return self._move(goal, frames)

    def _safe_share(self, goal: Array) -> float:
        """How much of the way cannot saturate a chip, since a field grows as 1 / distance³."""
        rig = self._robot.rig
        radius = rig.tool.radius or 0.0
        gap = max(self._place[2] - self._lowest, 0) if math.isfinite(self._lowest) else 0.0
        room = (gap + rig.tool.clearance) * (1 - self._load ** (1 / 3))
        length, angle = poses.magnitude(goal - self._place)
        return float(max(room, rig.arm.max_step) / max(length + radius * angle, 1e-9))

    def _move(self, place: Array, count: int) -> tuple[float, Array]:
        robot, safe = self._robot, self._workspace.pose_at(self._place)
        try:
            robot.go_to(self._workspace.pose_at(place))
        except RefusedError as refusal:
            robot.go_to(safe)  # is refused too, and so ends it all, if the arm may not move at all
            raise _BlockedError(str(refusal)) from None
        start, frames = robot.now(), sound_frames(robot, count, self._background)
        load = self._load_of(frames)
        if load > MAX_LOAD:
            robot.go_to(safe)
            raise _BlockedError(SATURATION)
        self._place, self._load = place, load
        return start, frames

    def _load_of(self, frames: Array) -> float:
        return float(np.nanmax(np.abs(frames), initial=0) / self._robot.rig.board.full_scale)
