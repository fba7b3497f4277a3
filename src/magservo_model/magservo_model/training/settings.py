"""Training's settings."""

from pydantic import Field

from magservo_core.settings import Settings


class TrainSettings(Settings):
    """The defaults suit a few hundred poses or a few hundred thousand."""

    seed: int = Field(0, ge=0, description="The same seed and data give the same model.")
    device: str = Field("cpu", pattern=r"^(cpu|cuda(:\d+)?)$", description="cpu or cuda.")
    effort: float = Field(1.0, gt=0, le=100, description="Multiplies every stage's steps.")
    latent: int = Field(32, ge=6, le=256, description="Size of the latent, d_z.")
    width: int = Field(128, ge=16, le=1024, description="Width of every hidden layer.")
    masking: float = Field(
        0.25, ge=0, le=0.5, description="Largest share of chips masked in a training input."
    )
    jitter: float = Field(
        0.03, ge=0, le=1, description="Largest noise added to an input, in standard deviations."
    )
    joint: bool = Field(True, description="Run Stage 3, the joint refinement.")
    horizon: int = Field(3, ge=1, le=10, description="Actions in a rollout window, H.")
    anchors: int = Field(64, ge=1, le=4096, description="Number of Rosetta anchors, R.")
    inverse_weight: float = Field(0.01, ge=0, description="β_inv of Eqs. 12 and 16.")
    reconstruction_weight: float = Field(3.0, ge=0, description="λ_rec of Eq. 16.")
    rollout_weight: float = Field(0.5, ge=0, description="λ_roll of Eq. 16.")
    rosetta_weight: float = Field(0.01, ge=0, description="λ_Rosetta of Eq. 16.")
