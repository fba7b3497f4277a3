"""The controller's settings, and the two profiles."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from pydantic import Field

from magservo_core.arrays import DEG, MM, Array
from magservo_core.errors import InputError
from magservo_core.poses import per_axis
from magservo_core.rig import Rig
from magservo_core.settings import Settings

PROFILES: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {"profile": "paper", "refine_frames": 0, "waypoint_frames": 0},
}


class ServoSettings(Settings):
    """Defaults are those of the default profile."""

    profile: Literal["default", "paper"] = Field("default", description="Which controller runs.")
    max_step: float = Field(3 * MM, gt=0, le=10 * MM, description="Largest step per axis, metres.")
    max_turn: float = Field(
        3 * DEG, gt=0, le=10 * DEG, description="Largest turn per axis, radians."
    )
    max_change: float = Field(
        0.5, gt=0, le=2, description="Δu of Eq. 19, as a share of the largest step."
    )
    position_tolerance: float = Field(
        0.5 * MM, gt=0, le=10 * MM, description="What counts as reached, in metres."
    )
    angle_tolerance: float = Field(
        0.75 * DEG, gt=0, le=10 * DEG, description="What counts as reached, in radians."
    )
    refine_frames: int = Field(
        60, ge=0, le=10_000, description="Frames to refine for after arriving, before judging."
    )
    waypoint_frames: int = Field(5, ge=0, le=1000, description="Frames to spend at a waypoint.")
    max_frames: int = Field(600, ge=1, le=100_000, description="Budget for each target, in frames.")
    patience: int = Field(40, ge=3, le=10_000, description="Frames allowed without progress.")
    horizon: int = Field(3, ge=1, le=10, description="H of Eq. 18.")
    action_weight: float = Field(0.01, ge=0, le=100, description="λ_u of Eq. 18.")
    change_weight: float = Field(0.01, ge=0, le=100, description="λ_Δu of Eq. 18.")
    samples: int = Field(256, ge=16, le=16_384, description="CEM's samples in each round.")
    rounds: int = Field(6, ge=1, le=50, description="CEM's rounds.")
    damping: float = Field(
        0.1, gt=0, le=10, description="λ_damp of Eq. 22, as a share of σ_floor of Eq. 23."
    )
    gain: float = Field(1.0, gt=0, le=1, description="Paper profile: share of a fine step to take.")
    modes: Literal["both", "coarse", "fine"] = Field(
        "both", description="Paper profile: keep to one mode, for ablations."
    )
    sensor_delay: float = Field(
        0.0, ge=0, le=2, description="Continuous mode: a frame's age on arrival, in seconds."
    )
    arm_lag: float = Field(
        0.05, ge=0, le=1, description="Continuous mode: the arm's lag, in seconds."
    )
    board_jerk: float = Field(
        0.03, gt=0, le=10, description="Continuous mode: how briskly the board may move, m/s^2.5."
    )

    @classmethod
    def for_profile(
        cls, profile: str, overrides: Mapping[str, Any] | None = None, source: str = "settings"
    ) -> "ServoSettings":
        if profile not in PROFILES:
            raise InputError(f"profile must be one of {', '.join(PROFILES)}, but got {profile!r}.")
        return cls.parse({**PROFILES[profile], **(overrides or {}), "profile": profile}, source)

    @classmethod
    def for_rig(cls, rig: Rig, profile: str = "default") -> "ServoSettings":
        """A profile with the rig's step limits and timing, and its `servo` section on top."""
        limits = {"max_step": rig.arm.max_step, "max_turn": rig.arm.max_turn}
        timing = {"sensor_delay": rig.board.delay, "arm_lag": rig.arm.lag}
        settings = cls.for_profile(profile, limits | timing | rig.servo, "The rig's servo section")
        for name, limit in limits.items():
            if getattr(settings, name) > limit:
                raise InputError(f"servo.{name} must not exceed arm.{name}, which is {limit:g}.")
        return settings

    @property
    def tolerance(self) -> Array:
        """Metres and radians."""
        return np.array([self.position_tolerance, self.angle_tolerance])

    @property
    def step_limit(self) -> Array:
        """The largest increment, axis by axis."""
        return per_axis(self.max_step, self.max_turn)
