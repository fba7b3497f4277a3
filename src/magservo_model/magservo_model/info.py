"""What a model file says besides its weights."""

from typing import Any

from pydantic import Field

from magservo_core.settings import PoseTuple, Settings


class Thresholds(Settings):
    """Limits in this model's own scale, measured when it was trained."""

    enter: float = Field(gt=0, description="Latent error below which fine control starts.")
    exit: float = Field(gt=0, description="Latent error above which coarse control resumes.")
    noise: float = Field(gt=0, description="RMS latent error that one frame's noise causes.")
    sigma_floor: float = Field(gt=0, description="Least singular value of a sound Jacobian.")
    kappa_max: float = Field(ge=1, description="Largest condition number of a sound Jacobian.")
    motion_error: float = Field(ge=0, description="Relative error of a predicted field change.")
    misfit: float = Field(gt=0, description="Typical decoder residual of a chip, in tesla.")
    weakest: float = Field(ge=0, description="Least field strength in training, in tesla.")
    strongest: float = Field(gt=0, description="Greatest field strength in training, in tesla.")


class Provenance(Settings):
    """Where a model came from."""

    simulated: bool = Field(description="It learned from a twin, and must not drive a real arm.")
    tool_frame: PoseTuple | None = Field(description="The tool frame of its recording, if known.")
    poses: int = Field(ge=1, description="Rows in its recording.")
    data_digest: str = Field(description="SHA-256 of the recording's poses and fields.")
    training: dict[str, Any] = Field(description="The training settings, seed included.")
