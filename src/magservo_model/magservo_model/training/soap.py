"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each layer's gradient covariance.

These networks must fit a smooth function to a fraction of a percent, where plain Adam crawls.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
DECAY = 0.99
REFRESH_EVERY = 40


class _Layer:
    """The optimiser's state for one matrix."""

    def __init__(self, weight: Tensor) -> None:
        self.weight = weight
        self.mean = torch.zeros_like(weight)
        self.square = torch.zeros_like(weight)
        self.covariances = [weight.new_zeros(size, size) for size in weight.shape]
        self.bases = [torch.eye(size, device=weight.device) for size in weight.shape]

    def step(self, gradient: Tensor, rate: float, count: int) -> None:
        if count % 2 or count < REFRESH_EVERY:
            self.covariances[0].addmm_(gradient, gradient.T, beta=DECAY)
            self.covariances[1].addmm_(gradient.T, gradient, beta=DECAY)
        if count % REFRESH_EVERY == 0 or count in (1, 4, 16):
            self._refresh()
        left, right = self.bases
        turned = left.T @ gradient @ right
        self.mean.lerp_(turned, 1 - MOMENTUM)
        self.square.lerp_(turned.square_(), 1 - DECAY)
        unbias = (1 - DECAY**count) ** 0.5 / (1 - MOMENTUM**count)
        direction = self.mean / self.square.sqrt().add_(1e-12)
        self.weight.addmm_(left @ direction, right.T, alpha=-rate * unbias)

    def _refresh(self) -> None:
        """Find new bases, and carry both moments over to them."""
        bases = []
        for covariance in self.covariances:
            ridge = 1e-6 * torch.eye(len(covariance), device=covariance.device)
            bases.append(torch.linalg.eigh(covariance / (covariance.trace() + 1e-30) + ridge)[1])
        left, right = bases[0].T @ self.bases[0], self.bases[1].T @ bases[1]
        self.mean = left @ self.mean @ right
        self.square = left.square() @ self.square @ right.square()
        self.bases = bases


class Soap:
    """SOAP for the matrices among `parameters`, and Adam for the biases."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self._parameters = list(parameters)
        self._layers = [_Layer(weight) for weight in self._parameters if weight.ndim == 2]
        biases = [bias for bias in self._parameters if bias.ndim == 1]
        self._adam = torch.optim.Adam(biases, betas=(MOMENTUM, DECAY), eps=1e-12, fused=True)
        self._count = 0

    def descend(self, loss: Tensor, rate: float) -> None:
        """Take one step down the gradient of `loss`."""
        for parameter, gradient in zip(
            self._parameters, torch.autograd.grad(loss, self._parameters), strict=True
        ):
            parameter.grad = gradient
        self._count += 1
        with torch.no_grad():
            for layer in self._layers:
                assert layer.weight.grad is not None
                layer.step(layer.weight.grad, rate, self._count)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
