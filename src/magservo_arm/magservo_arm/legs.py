"""From a command to the one bounded, guarded move that it asks for next."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from magservo_arm.backend import Reading
from magservo_arm.commands import Command, Kind
from magservo_arm.guard import Guard
from magservo_core import envelope, poses
from magservo_core.arrays import DEG, MM, Array
from magservo_core.errors import RefusedError
from magservo_core.rig import Rig, Workspace

INWARD_SPEED = 10 * MM  # a second
_ON_ROUTE = poses.per_axis(2 * MM, 2 * DEG)
# A twin has no pendant to teach a route with, and nothing in its way: it parks beside its base.
_TWIN_PARKING = np.array([0.40, 0.36, 0.0, 0.0, 0.0, 0.0])


@dataclass(frozen=True, eq=False)
class Leg:
    increment: Array
    speed: float
    last: bool
    """Whether it completes the command."""


class Legs:
    """Plans from the present pose alone, so a way that was broken off can be taken up again."""

    def __init__(self, rig: Rig, guard: Guard) -> None:
        self._rig = rig
        self._guard = guard

    def next(self, reading: Reading, command: Command) -> Leg:
        """The next leg of a STEP, GO_TO, HOME or PARK. Raises `RefusedError`."""
        if command.kind is Kind.STEP:
            if command.from_outside and envelope.start_refusal(self._rig, reading.pose):
                return self._inward(reading, command.increment, last=True)
            self._guard.check_step(reading, command.increment)
            return Leg(command.increment, self._rig.arm.speed, last=True)
        if command.kind is Kind.GO_TO:
            return self._within(reading, command.pose)
        if command.kind is Kind.PARK:
            return self._park(reading)
        outside = envelope.start_refusal(self._rig, reading.pose) is not None
        if outside and (stretches := self._stretches_at(reading.pose)):
            return self._along_route(reading, stretches[0])
        if outside and command.from_outside:
            return self._recover(reading)
        return self._within(reading, self._route[0])

    @property
    def _workspace(self) -> Workspace:
        assert self._rig.workspace is not None  # the driver enables no arm without one
        return self._rig.workspace

    @property
    def _route(self) -> Array:
        centre = np.array(self._workspace.centre)
        if self._rig.simulated and not self._rig.arm.park:
            return np.array([centre, poses.compose(centre, _TWIN_PARKING)])
        return np.array([centre, *self._rig.arm.park])

    def _within(self, reading: Reading, goal: Array) -> Leg:
        self._guard.check_line(reading, goal)
        increment, last = self._share(reading.pose, goal)
        # The shortest turn between two orientations on the box's edge bulges out of it a little.
        offset = self._workspace.offset(poses.compose(reading.pose, increment))
        widths = self._workspace.half_widths
        inside = self._workspace.pose_at(np.clip(offset, -widths, widths))
        increment = poses.shorten(poses.between(reading.pose, inside), self._rig.arm.step_limit)
        self._guard.check_joints(reading, increment)
        return Leg(increment, self._rig.arm.speed, last)

    def _park(self, reading: Reading) -> Leg:
        if len(self._route) == 1:
            raise RefusedError("The rig has no parking route. Teach one: `magservo park --teach`.")
        if stretches := self._stretches_at(reading.pose):
            return self._along_route(reading, stretches[-1] + 1)
        to_centre = self._within(reading, self._route[0])
        return Leg(to_centre.increment, to_centre.speed, last=False)

    def _along_route(self, reading: Reading, waypoint: int) -> Leg:
        route = self._route
        increment, arrives = self._share(reading.pose, route[waypoint])
        self._guard.check_route(reading, increment, route)
        return Leg(increment, self._rig.arm.speed, arrives and waypoint in (0, len(route) - 1))

    def _recover(self, reading: Reading) -> Leg:
        """Straight up if the tool is too near the board, and then straight to the centre."""
        goal = self._route[0]
        if reading.pose[2] < envelope.floor(self._rig) - envelope.SLACK[2]:
            goal = reading.pose.copy()
            goal[2] = envelope.floor(self._rig)
        return self._inward(reading, self._share(reading.pose, goal)[0], last=False)

    def _inward(self, reading: Reading, increment: Array, last: bool) -> Leg:
        self._guard.check_inward(reading, increment)
        return Leg(increment, min(INWARD_SPEED, self._rig.arm.speed), last)

    def _share(self, pose: Array, goal: Array) -> tuple[Array, bool]:
        """The first of the fewest equal steps to `goal`, and whether it is the only one."""
        whole = poses.between(pose, goal)
        steps = max(1, math.ceil(np.max(np.abs(whole) / self._rig.arm.step_limit)))
        return whole / steps, steps == 1

    def _stretches_at(self, pose: Array) -> list[int]:
        """The stretches of the parking route that `pose` is on; stretch k starts at waypoint k."""
        found = []
        for index, (start, end) in enumerate(pairwise(self._route)):
            whole, done = (poses.between(start, to) / _ON_ROUTE for to in (end, pose))
            share = np.clip(done @ whole / (whole @ whole + 1e-12), 0.0, 1.0)
            if np.linalg.norm(done - share * whole) <= 1:
                found.append(index)
        return found
