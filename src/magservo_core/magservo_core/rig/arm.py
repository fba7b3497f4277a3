"""The `arm` section of a rig file."""

from typing import Literal

from pydantic import Field

from magservo_core.arrays import DEG, MM, Array
from magservo_core.poses import per_axis
from magservo_core.settings import Settings


class Arm(Settings):
    """The arm, its link and its limits."""

    driver: Literal["realman", "topics"] = Field("realman", description="Back end.")
    address: str | None = Field(None, description="The controller's address. It has no default.")
    port: int = Field(8080, ge=1, le=65535, description="The controller's TCP port.")
    max_step: float = Field(
        3 * MM, gt=0, le=10 * MM, description="Largest step on each axis, in metres."
    )
    max_turn: float = Field(
        3 * DEG, gt=0, le=10 * DEG, description="Largest step about each axis, in radians."
    )
    settle: float = Field(0.05, ge=0, le=5, description="Wait after a move ends, in seconds.")
    lag: float = Field(0.05, ge=0, le=1, description="Lag behind a streamed pose, in seconds.")

    @property
    def step_limit(self) -> Array:
        """The largest increment, axis by axis."""
        return per_axis(self.max_step, self.max_turn)
