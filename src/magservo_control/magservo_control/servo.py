"""The controller: one frame in, one step out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from magservo_control.planning.selection import Feasible, Validator
from magservo_control.policies.base import Decision, Policy, Run, Sample
from magservo_control.policies.continuous import ContinuousPolicy
from magservo_control.policies.fused import FusedPolicy
from magservo_control.policies.paper import PaperPolicy
from magservo_control.references import References
from magservo_control.settings import ServoSettings
from magservo_control.step import Mode, Step
from magservo_control.watchdog import Watchdog
from magservo_core import poses
from magservo_core.arrays import Array, Mask, as_array
from magservo_core.errors import InputError
from magservo_core.readout import describe_move
from magservo_core.target import Target
from magservo_model import Model, Observation, Observer

FAULT_FRAMES = 4
"""The tool holds still on any bad frame, and the run ends after this many in a row."""
_IDENTITY = np.array([0.0, 0, 0, 0, 0, 0, 1])


class Servo:
    """Brings the tool back to taught readings. It reads no clock and sees no pose.

    `settings` override the profile's. `background` is the present magnet-free field. `feasible`
    says whether the guard would allow an increment from the present pose.
    """

    def __init__(
        self,
        model: Model,
        profile: str = "default",
        settings: ServoSettings | Mapping[str, Any] | None = None,
        rng: np.random.Generator | None = None,
        background: ArrayLike | None = None,
        feasible: Feasible | None = None,
    ) -> None:
        if isinstance(settings, ServoSettings):
            profile = settings.profile if profile == "default" else profile
            settings = settings.model_dump(exclude_unset=True)
        self.model = model
        self.settings = ServoSettings.for_profile(profile, settings)
        self._rng = np.random.default_rng(0 if rng is None else rng)
        self._feasible = feasible
        self._background = None
        if background is not None:
            self._background = as_array(background, (model.sensors, 3), "background")
        self._episode: _Episode | None = None

    def start(
        self,
        targets: Sequence[Target],
        tolerance: tuple[float, float] | None = None,
        speed: float | None = None,
        hold: bool = False,
    ) -> None:
        """Begin a run to one target, or along several.

        `tolerance` is metres and radians. A `speed`, in m/s, selects continuous mode. With `hold`,
        the tool keeps to the last target for as long as frames are given.
        """
        self._episode = None
        settings = self.settings
        if tolerance is not None:
            position, angle = as_array(tolerance, (2,), "tolerance")
            settings = settings.replace(position_tolerance=position, angle_tolerance=angle)
        references = References(self.model, targets, self._background)
        validator = Validator(self.model, settings.step_limit, self._feasible)
        run = Run(self.model, settings, references, validator, self._rng, hold)
        policy: Policy
        if speed is not None:
            policy = ContinuousPolicy(run, speed)
        else:
            policy = PaperPolicy(run) if settings.profile == "paper" else FusedPolicy(run)
        self._episode = _Episode(run, policy, continuous=speed is not None)

    def step(
        self, field: ArrayLike, moved: ArrayLike | None = None, stamp: float | None = None
    ) -> Step:
        """Take one frame, (sensors, 3) raw tesla, in which NaN marks an invalid chip.

        `moved` is the measured increment since the last frame; None takes the arm to have obeyed.
        `stamp` is the frame's time of arrival in seconds, which continuous mode needs.
        """
        return self.advance(self._started().observer.observe(field), moved, stamp)

    def advance(
        self, observation: Observation, moved: ArrayLike | None = None, stamp: float | None = None
    ) -> Step:
        """`step`, for a frame that an `Observer` has already encoded."""
        if observation.model_id != self.model.id:
            raise InputError(
                f"The observation is from model {observation.model_id}, but this controller has "
                f"model {self.model.id}. Give both the same model file."
            )
        motion = None if moved is None else as_array(moved, (6,), "moved")
        return self._started().advance(observation, motion, stamp)

    def _started(self) -> "_Episode":
        if self._episode is None:
            raise InputError("There is no target yet. Call Servo.start first.")
        return self._episode


class _Episode:
    """One run: keeps bad frames from the policy, and turns its decisions into steps."""

    def __init__(self, run: Run, policy: Policy, continuous: bool) -> None:
        self.observer = Observer(run.model, run.references.background, run.references.earlier)
        self._run, self._policy, self._continuous = run, policy, continuous
        self._watchdog = Watchdog(run.settings)
        unknown = np.full(6, np.nan)
        self._step = Step(np.zeros(6), 0, False, False, "", "hold", unknown, unknown[:2])
        self._ever_masked: set[int] = set()
        self._bad_frames = 0
        self._unseen = np.zeros(6)  # motion during bad frames, which the policy has yet to hear of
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
        fault = (
            "" if self._continuous else self._watchdog.check_response(sample, run.references.noise)
        )
        if fault:
            return self._halt(fault, True)
        try:
            decision = self._policy.decide(sample)
        except InputError as error:  # a waypoint, encoded only now, is unfit
            return self._halt(str(error), True)
        fault = "" if decision.verdict else self._watchdog.check_progress(decision, run.hold)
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
