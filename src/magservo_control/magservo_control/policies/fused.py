"""The default profile, move by move: approach, average frames, correct, judge."""

from dataclasses import replace
from itertools import chain

import numpy as np

from magservo_control.estimation.offset import Offset
from magservo_control.planning.approach import straight_plan
from magservo_control.planning.cem import plan_by_sampling
from magservo_control.planning.gauss_newton import plan_by_descent
from magservo_control.planning.problem import Problem
from magservo_control.planning.selection import recoveries
from magservo_control.policies.base import Decision, Run, Sample
from magservo_control.policies.judgement import is_within, judge
from magservo_control.policies.locator import Locator
from magservo_control.step import Mode
from magservo_core import poses
from magservo_core.arrays import Array
from magservo_model.actions import to_action, to_increment

CORRECT_EVERY = 15
"""Frames between corrections while refining. Every move adds a little doubt, so they are few."""


class FusedPolicy:
    """Counts the frames spent at a target, and corrects the pose just before they run out."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._locator = Locator(run)
        self._waypoint = 0
        self._dwelt = 0
        self._previous: Array = np.zeros(6)

    def decide(self, sample: Sample) -> Decision:
        run = self._run
        self._locator.update(sample, sample.moved)
        found = self._locator.locate(sample, run.references[self._waypoint])
        arrived = isinstance(found, Offset) and self._has_arrived(found)
        # The filter starts again when the board moves, and so does the count.
        self._dwelt = min(self._dwelt + 1, self._locator.filter.age) if arrived else 0
        if self._waypoint < run.last and self._dwelt >= max(run.settings.waypoint_frames, 1):
            self._waypoint, self._dwelt = self._waypoint + 1, 0
            found = self._locator.locate(sample, run.references[self._waypoint])
        mask = sample.mask & run.references[self._waypoint].mask
        if isinstance(found, Offset):
            error = to_increment(found.action)
            decision = Decision(self._waypoint, "fine", error, mask, uncertainty=found.uncertainty)
            decision = self._settle(decision, found)
        else:
            mode, increment = self._approach(sample, found)
            decision = _moving(Decision(self._waypoint, mode, to_increment(found), mask), increment)
        self._previous = to_action(decision.increment)
        return decision

    def _has_arrived(self, offset: Offset) -> bool:
        """Within the tolerance, or too near for this estimate to tell."""
        error = poses.magnitude(to_increment(offset.action))
        return bool(
            np.all(error <= np.maximum(self._run.settings.tolerance, 3 * offset.uncertainty))
        )

    def _settle(self, decision: Decision, offset: Offset) -> Decision:
        run, settings = self._run, self._run.settings
        planned = settings.waypoint_frames if run.last else settings.refine_frames
        if self._dwelt:
            decision = replace(decision, mode="refine", arrived=True)
            if self._waypoint == run.last and not run.hold and self._dwelt >= planned:
                # A path's end is given the full time only if it needs it.
                spent = self._dwelt >= settings.refine_frames
                if spent or is_within(offset, decision.error, run.settings.tolerance):
                    return judge(decision, offset, run.settings.tolerance)
            due = (planned - 1, settings.refine_frames - 1)
            if self._dwelt not in due and self._dwelt % CORRECT_EVERY:
                run.references[self._waypoint + 1]  # encode it now, while no move waits for that
                return decision
        action = offset.action
        return _moving(decision, run.validator.first(chain([action], recoveries(action))))

    def _approach(self, sample: Sample, remaining: Array) -> tuple[Mode, Array | None]:
        """Eq. 18 towards latents on the straight way, with the error measured in actions."""
        run, model = self._run, self._run.model
        slope = sample.jacobian @ model.directions
        metric = np.linalg.solve(slope.T @ slope + 1e-6 * np.eye(slope.shape[1]), slope.T)
        problem = Problem(model, run.settings, sample.latent, sample.latent, self._previous, metric)
        guess = straight_plan(problem, remaining)
        problem = replace(problem, references=problem.rollout(guess))

        def improves(action: Array) -> bool:
            return bool(np.linalg.norm(remaining - action) < np.linalg.norm(remaining))

        # The guess is all but the answer, so one iteration is enough.
        plan = plan_by_descent(problem, guess, iterations=1, rolled=problem.references)
        if plan is not None and (increment := run.validator.first(plan[:1], improves)) is not None:
            return "coarse", increment
        elites = plan_by_sampling(problem, guess, run.rng)
        from_rest = poses.shorten(remaining, problem.change_limit)
        candidates = chain(elites[:, 0], [from_rest], recoveries(from_rest))
        return "recovery", run.validator.first(candidates, improves)


def _moving(decision: Decision, increment: Array | None) -> Decision:
    if increment is None:
        return replace(decision, mode="hold", blocked=not decision.arrived)
    return replace(decision, increment=increment)
