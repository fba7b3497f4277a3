"""The `arm` section of a rig file."""

from typing import Literal

from pydantic import Field

from magservo_core.arrays import DEG, MM, Array
from magservo_core.poses import per_axis
from magservo_core.rig.workspace import Pose
from magservo_core.settings import Settings

_IDENTITY = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)


class Arm(Settings):
    """The arm, its link and its limits."""

    driver: Literal["realman", "topics"] = Field("realman", description="Back end.")
    address: str | None = Field(
        None, min_length=1, description="A RealMan controller's address. It has no default."
    )
    port: int = Field(8080, ge=1, le=65535, description="The controller's TCP port.")
    command_topic: str | None = Field(
        None, min_length=1, description="Where the `topics` back end sends PoseStamped targets."
    )
    feedback_topic: str | None = Field(
        None, min_length=1, description="Where it reads the tool's PoseStamped."
    )
    tool_frame: Pose = Field(
        _IDENTITY, description="The tool frame that a RealMan controller must be set to."
    )
    work_frame: Pose = Field(_IDENTITY, description="Likewise its work frame: the arm's frame.")
    dry_run: bool = Field(False, description="Check and log every move, but send none.")
    max_step: float = Field(
        3 * MM, gt=0, le=10 * MM, description="Largest step on each axis, in metres."
    )
    max_turn: float = Field(
        3 * DEG, gt=0, le=10 * DEG, description="Largest step about each axis, in radians."
    )
    speed: float = Field(0.05, ge=0.0025, le=0.25, description="Speed of a move, in m/s.")
    settle: float = Field(0.05, ge=0, le=5, description="Wait after a move ends, in seconds.")
    tolerance: float = Field(
        0.5 * MM,
        ge=0.1 * MM,
        le=3 * MM,
        description="How far the arm may land or stray off, in metres; 1 mm also allows 1°.",
    )
    streaming: bool = Field(False, description="Allow continuous mode on a real arm.")
    lag: float = Field(0.05, ge=0, le=1, description="Lag behind a streamed pose, in seconds.")
    stream_lead: float = Field(
        2.5 * MM, gt=0, le=10 * MM, description="How far a streamed pose may lead, in metres."
    )
    stream_timeout: float = Field(
        0.12, ge=0.02, le=2, description="Silence that stops a stream, in seconds."
    )
    elbow_drift: float = Field(
        30 * DEG, gt=0, le=90 * DEG, description="Largest swing of the elbow, in radians."
    )
    park: tuple[Pose, ...] = Field(
        (), max_length=100, description="Route from the workspace's centre to the parking place."
    )

    @property
    def step_limit(self) -> Array:
        """The largest increment, axis by axis."""
        return per_axis(self.max_step, self.max_turn)
