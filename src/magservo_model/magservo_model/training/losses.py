"""The paper's losses. Latents are (batch, latent) and Jacobians (batch, latent, 6)."""

import torch
from torch import Tensor
from torch.nn import functional

HUBER_DELTA = 0.05
INVERSE_DAMPING = 0.03


def reconstruction(decoded: Tensor, field: Tensor, valid: Tensor) -> Tensor:
    """Eq. 6, over every component that was validly measured, masked from the encoder or not."""
    errors = functional.huber_loss(decoded, field, reduction="none", delta=HUBER_DELTA)
    return (errors * valid).mean()


def prediction(predicted: Tensor, encoded: Tensor) -> Tensor:
    """Eq. 10 for one step, and Eq. 14 when both have a horizon axis."""
    return functional.mse_loss(predicted, encoded)


def inverse_consistency(jacobian: Tensor, change: Tensor, action: Tensor) -> Tensor:
    """Eq. 11: the linear prediction's residual, taken to action space by a damped inverse."""
    residual = change[..., None] - jacobian @ action[..., None]
    damping = INVERSE_DAMPING**2 * torch.eye(6, device=jacobian.device)
    normal = jacobian.mT @ jacobian + damping
    return torch.linalg.solve(normal, jacobian.mT @ residual).square().mean()


def rosetta(encoded: Tensor, anchored: Tensor, spread: Tensor) -> Tensor:
    """Eq. 15: how far the anchors' encodings have drifted."""
    return ((encoded - anchored) / spread.clamp(min=1e-6)).square().mean()
