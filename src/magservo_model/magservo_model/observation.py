"""One frame, as the model sees it."""

from dataclasses import dataclass

from magservo_core.arrays import Array, Mask


@dataclass(frozen=True, eq=False)
class Observation:
    """The `Observer`'s result, and the content of the `latent` topic."""

    field: Array
    """(sensors, 3) The raw frame, in tesla."""
    mask: Mask
    """(sensors,) True for each chip that can be trusted."""
    latent: Array
    """(latent size,) z of Eq. 5."""
    jacobian: Array
    """(latent size, 6) J(z) of Eq. 7, per normalised action."""
    model_id: str
    fault: str = ""
    """Why this frame is of no use for control, with the remedy; empty if it is sound."""
