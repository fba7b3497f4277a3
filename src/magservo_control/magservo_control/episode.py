"""One run: keeps bad frames from the control law, and turns its decisions into steps."""

import math
from dataclasses import replace

import numpy as np

from magservo_control.policies.base import Decision, Policy, Run, Sample
from magservo_control.response import UNANSWERED, ResponseCheck, as_probe
from magservo_control.step import Mode, Step
from magservo_control.watchdog import Watchdog
from magservo_core import poses
from magservo_core.arrays import Array, Mask
from magservo_core.errors import InputError
from magservo_core.readout import describe_move
from magservo_model import Observation, Observer

FAULT_FRAMES = 4
"""The tool holds still on any bad frame, and the run ends after this many in a row."""
_IDENTITY = np.array([0.0, 0, 0, 0, 0, 0, 1])


class Episode:
    """Once done, it gives its last step again, whatever frames follow."""

    def __init__(self, run: Run, policy: Policy, continuous: bool) -> None:
        self.observer = Observer(run.model, run.references.background, run.references.earlier)
        self._run, self._policy, self._continuous = run, policy, continuous
        self._watchdog, self._response = Watchdog(run.settings), ResponseCheck(run)
        unknown = np.full(6, np.nan)
        self._step = Step(np.zeros(6), 0, False, False, "", "hold", unknown, unknown[:2])
        self._ever_masked: set[int] = set()
        self._bad_frames = 0
        self._unseen: Array = np.zeros(6)  # motion during bad frames, unknown to the policy
        self._stamp = -math.inf

    def advance(self, observation: Observation, moved: Array | None, stamp: float | None) -> Step:
        if not self._step.done:
            self._step = self._next(observation, moved, stamp)
        return replace(self._step, increment=self._step.increment.copy())

    def _next(self, observation: Observation, moved: Array | None, stamp: float | None) -> Step:
        run = self._run
        if self._continuous and (moved is None or stamp is None):
            raise InputError("Continuous mode needs `moved` and `stamp` with every frame.")
        motion = self._step.increment if moved is None else moved
        if not np.isfinite(motion).all():
            return self._halt("The arm's measured increment is not finite. Check the arm.", True)
        if self._unseen.any():
            motion = poses.between(
                _IDENTITY, poses.compose(poses.compose(_IDENTITY, self._unseen), motion)
            )
        fault = observation.fault or self._check_stamp(stamp)
        self._bad_frames = self._bad_frames + 1 if fault else 0
        self._unseen = motion.copy() if fault else np.zeros(6)
        if fault:
            return self._halt(fault, self._bad_frames >= FAULT_FRAMES)

        latent, jacobian = observation.latent, observation.jacobian
        sample = Sample(
            field=run.references.correct(observation.field),
            mask=observation.mask,
            latent=latent,
            jacobian=jacobian,
            slope=run.model.linearise(latent, jacobian)[1],
            moved=motion,
            measured=moved is not None,
            stamp=self._stamp,
        )
        # While streaming, a moving board may rightly cancel the effect of the arm's motion.
        response = "go" if self._continuous else self._response.check(sample)
        if response == "fail":
            return self._halt(UNANSWERED, True)
        try:
            decision = self._policy.decide(sample)
        except InputError as error:  # a waypoint, encoded only now, is unfit
            return self._halt(str(error), True)
        if response == "pause":
            decision = replace(decision, mode="hold", increment=np.zeros(6))
        elif response == "probe":
            decision = replace(decision, increment=as_probe(decision.increment))
        fault = "" if decision.verdict else self._watchdog.check(decision, run.hold)
        return self._halt(fault, True) if fault else self._describe(decision)

    def _check_stamp(self, stamp: float | None) -> str:
        if stamp is None:
            return ""
        if not self._stamp < stamp < math.inf:
            return "The frames are stale: their stamps do not advance. Check the board."
        self._stamp = stamp
        return ""

    def _halt(self, reason: str, done: bool) -> Step:
        mode: Mode = "stopped" if done else "hold"
        return replace(self._step, increment=np.zeros(6), done=done, status=reason, mode=mode)

    def _describe(self, decision: Decision) -> Step:
        masked = _left_out(decision.mask)
        self._ever_masked.update(masked)
        done = bool(decision.verdict)
        named = tuple(sorted(self._ever_masked)) if done else masked
        status = decision.verdict or f"{decision.mode}: {describe_move(decision.error)} to go"
        if named:
            status += f". Masked chips: {', '.join(map(str, named))}"
        if done and (held := self._run.model.held):
            status += f". Held still, since this model cannot sense it: {', '.join(held)}"
        return Step(
            increment=decision.increment,
            waypoint=decision.waypoint,
            done=done,
            reached=decision.reached,
            status=status,
            mode=decision.mode,
            error=decision.error,
            uncertainty=decision.uncertainty,
            masked=named,
        )


def _left_out(mask: Mask) -> tuple[int, ...]:
    return tuple(np.flatnonzero(~mask).tolist())
