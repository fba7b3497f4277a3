"""The controller: one frame in, one step out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from magservo_control.episode import Episode
from magservo_control.planning.selection import Feasible, Validator
from magservo_control.policies.base import Policy, Run
from magservo_control.policies.continuous import ContinuousPolicy
from magservo_control.policies.fused import FusedPolicy
from magservo_control.policies.paper import PaperPolicy
from magservo_control.references import References
from magservo_control.settings import ServoSettings
from magservo_control.step import Step
from magservo_core.arrays import as_array
from magservo_core.errors import InputError
from magservo_core.target import Target
from magservo_model import Model, Observation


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
        self._episode: Episode | None = None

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
        self._episode = Episode(run, policy, continuous=speed is not None)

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

    def _started(self) -> Episode:
        if self._episode is None:
            raise InputError("There is no target yet. Call Servo.start first.")
        return self._episode
