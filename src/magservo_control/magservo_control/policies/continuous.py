"""The default profile without stops: a pose to stream for every frame."""

from bisect import bisect_right
from dataclasses import replace
from itertools import chain

import numpy as np

from magservo_control.estimation.board_motion import BoardMotion
from magservo_control.estimation.odometry import Odometry
from magservo_control.estimation.offset import Offset
from magservo_control.planning.selection import recoveries
from magservo_control.policies.base import Decision, Run, Sample
from magservo_control.policies.judgement import is_within, judge
from magservo_control.policies.locator import Locator
from magservo_core import poses
from magservo_core.arrays import MM, Array
from magservo_core.errors import InputError
from magservo_model.actions import ACTION_SCALE, to_increment

MAX_SPEED = 25 * MM
LEAST_TOP_SPEED = 25 * MM
"""However slow the path, the tool may go this fast to keep up with the board."""
ON_PATH = 0.15
"""The pace point waits while the tool is more than this many normalised actions behind it."""
LONGEST_PERIOD = 0.2


class ContinuousPolicy:
    """Follows a pace point along the path, wherever the board is about to be.

    Waypoints are chained into a path by the model's displacement between them. Each frame then says
    where that path lay, against the arm's own odometry, when the frame was taken.
    """

    def __init__(self, run: Run, speed: float) -> None:
        if run.settings.profile != "default":
            raise InputError("Continuous mode needs the default profile. Leave out the speed.")
        if not 0 < speed <= MAX_SPEED:
            raise InputError(f"speed must be above 0 and at most {MAX_SPEED} m/s, but got {speed}.")
        self._run = run
        self._pace = speed / ACTION_SCALE[0]
        self._top_speed = max(1.3 * speed, LEAST_TOP_SPEED) / ACTION_SCALE[0]
        self._locator = Locator(run)
        self._odometry = Odometry(run.settings.sensor_delay)
        self._board = BoardMotion(run.settings.board_jerk)
        self._corners: list[Array] = [np.zeros(6)]
        self._lengths = [0.0]
        self._travelled = 0.0
        self._waypoint = self._dwelt = 0
        self._seen_from: Array = np.zeros(6)
        self._stamp: float | None = None
        self._period = 0.05

    def decide(self, sample: Sample) -> Decision:
        run, odometry = self._run, self._odometry
        elapsed = 0.0 if self._stamp is None else min(sample.stamp - self._stamp, LONGEST_PERIOD)
        self._period += 0.2 * (elapsed - self._period) if elapsed else 0.0
        self._stamp = sample.stamp
        odometry.add(sample.stamp, sample.moved)
        before, self._seen_from = self._seen_from, odometry.earliest()
        self._locator.update(sample, odometry.to_tool(self._seen_from - before) * ACTION_SCALE)
        # A pose is held for a period, and the arm trails it: aim where the tool should be by then.
        lead = run.settings.arm_lag + self._period / 2

        target = run.references[self._waypoint]
        finishing = not run.hold and self._waypoint == run.last and self._at_end()
        found = self._locator.locate(sample, target, fused=finishing)
        action = found.action if isinstance(found, Offset) else found
        goal = self._seen_from + odometry.to_fixed(action)
        error = to_increment(odometry.to_tool(goal - odometry.place))
        decision = Decision(self._waypoint, "stream", error, sample.mask & target.mask)
        if not isinstance(found, Offset):
            self._board.restart()
            return self._aim(replace(decision, mode="coarse"), goal, lead)
        decision = replace(decision, uncertainty=found.uncertainty)
        if finishing:
            return self._finish(decision, found, goal, lead)

        covariance = odometry.to_fixed(odometry.to_fixed(found.covariance).T)
        taken = sample.stamp - run.settings.sensor_delay
        self._board.update(taken, goal - self._corners[self._waypoint], covariance)
        behind = self._board.predict(sample.stamp) + self._point(self._travelled) - odometry.place
        on_path = np.linalg.norm(behind) < ON_PATH + self._pace * elapsed
        if on_path:
            self._travelled += self._pace * elapsed
        aim = self._point(self._travelled + on_path * self._pace * lead)
        while self._waypoint < run.last and self._lengths[self._waypoint] < self._travelled:
            self._waypoint += 1
        decision = replace(decision, arrived=bool(on_path))
        return self._aim(decision, aim + self._board.predict(sample.stamp + lead), lead)

    def _at_end(self) -> bool:
        return self._travelled > self._lengths[-1]

    def _point(self, distance: float) -> Array:
        """The place that far along the path, which is chained on as far as is needed."""
        references, corners, lengths = self._run.references, self._corners, self._lengths
        while lengths[-1] <= distance and len(corners) < len(references):
            leg = self._locator.between(references[len(corners) - 1], references[len(corners)])
            corners.append(corners[-1] + self._odometry.to_fixed(leg))
            lengths.append(lengths[-1] + max(float(poses.magnitude(leg).max()), 1e-6))
        if distance >= lengths[-1]:
            return corners[-1]
        end = bisect_right(lengths, distance)
        share = (distance - lengths[end - 1]) / (lengths[end] - lengths[end - 1])
        return corners[end - 1] + share * (corners[end] - corners[end - 1])

    def _finish(self, decision: Decision, offset: Offset, goal: Array, lead: float) -> Decision:
        """On a still board, average frames at the last target and judge, as move by move."""
        run = self._run
        there = np.linalg.norm(decision.error / ACTION_SCALE) < ON_PATH
        self._dwelt = min(self._dwelt + 1, self._locator.filter.age) if there else 0
        planned = run.settings.waypoint_frames if run.last else run.settings.refine_frames
        decision = replace(decision, mode="refine", arrived=bool(there))
        if self._dwelt >= max(run.settings.refine_frames, 1) or (
            self._dwelt >= max(planned, 1)
            and is_within(offset, decision.error, run.settings.tolerance)
        ):
            return judge(decision, offset, run.settings.tolerance)
        return self._aim(decision, goal, lead)

    def _aim(self, decision: Decision, place: Array, lead: float) -> Decision:
        action = self._odometry.to_tool(place - self._odometry.place)
        action = action / max(1.0, poses.magnitude(action).max() / (self._top_speed * lead))
        increment = self._run.validator.first(chain([action], recoveries(action)))
        if increment is None:
            return replace(decision, blocked=True)
        return replace(decision, increment=increment)
