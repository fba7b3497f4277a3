"""The forward passes, over a mapping of weights: torch trains them, and NumPy runs them."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, Generic, TypeVar

import numpy as np

from magservo_core.arrays import Array

T = TypeVar("T", bound=Any)
BLOCKS = {"encoder": 2, "decoder": 2, "jacobian": 2, "chart": 1}
"""Residual blocks in each network."""


def layer_shapes(sensors: int, latent: int, width: int) -> dict[str, tuple[int, ...]]:
    """The name and shape of every weight."""
    ends = {
        "encoder": (4 * sensors, latent),
        "decoder": (latent, 3 * sensors),
        "jacobian": (latent, 6 * latent),
        "chart": (latent, 6),
    }
    shapes: dict[str, tuple[int, ...]] = {}
    for name, (inputs, outputs) in ends.items():
        sizes = [inputs, *[width] * (BLOCKS[name] + 1), outputs]
        for layer, shape in zip(_layer_names(name), pairwise(sizes), strict=True):
            shapes |= {f"{layer}.weight": shape, f"{layer}.bias": shape[1:]}
    return shapes


class Networks(Generic[T]):
    """Encoder, decoder, Jacobian and chart. Inputs may have any leading axes."""

    def __init__(
        self, weights: Mapping[str, T], affine: Callable[[T, T, T], T], silu: Callable[[T], T]
    ) -> None:
        self._layers = {
            name: [(weights[f"{at}.weight"], weights[f"{at}.bias"]) for at in _layer_names(name)]
            for name in BLOCKS
        }
        self._affine = affine
        self._silu = silu

    def encode(self, inputs: T) -> T:
        """Eq. 5: z = E(x), for x of Eq. 4."""
        return self._run("encoder", inputs)

    def decode(self, latent: T) -> T:
        """Eq. 5: the standardised field D(z)."""
        return self._run("decoder", latent)

    def jacobian(self, latent: T) -> T:
        """Eq. 7: J(z), of shape (…, latent, 6)."""
        return self._run("jacobian", latent).reshape(*latent.shape, 6)

    def chart(self, latent: T) -> T:
        """Rough coordinates in the training range, which show the way between far readings."""
        return self._run("chart", latent)

    def advance(self, latent: T, action: T, jacobian: T | None = None) -> T:
        """Eqs. 8 and 9: one RK4 step of dz/ds = J(z) u. Pass J(z) if it is at hand."""
        column = action[..., None]
        k1 = ((self.jacobian(latent) if jacobian is None else jacobian) @ column)[..., 0]
        k2 = (self.jacobian(latent + 0.5 * k1) @ column)[..., 0]
        k3 = (self.jacobian(latent + 0.5 * k2) @ column)[..., 0]
        k4 = (self.jacobian(latent + k3) @ column)[..., 0]
        return latent + (k1 + k4 + 2 * (k2 + k3)) / 6

    def _run(self, name: str, inputs: T) -> T:
        first, *blocks, last = self._layers[name]
        hidden = self._silu(self._affine(inputs, *first))
        for block in blocks:
            hidden = hidden + self._silu(self._affine(hidden, *block))
        return self._affine(hidden, *last)


def _layer_names(network: str) -> list[str]:
    blocks = (f"block{index}" for index in range(BLOCKS[network]))
    return [f"{network}.{layer}" for layer in ("in", *blocks, "out")]


def numpy_networks(weights: Mapping[str, Array]) -> Networks[Array]:
    """The networks in single precision, as they were trained."""

    def affine(inputs: Array, weight: Array, bias: Array) -> Array:
        if inputs.ndim > 2:  # one large product is far quicker than a stack of small ones
            flat = affine(inputs.reshape(-1, len(weight)), weight, bias)
            return flat.reshape(*inputs.shape[:-1], len(bias))
        outputs = inputs.astype(np.float32, copy=False).dot(weight)
        outputs += bias
        return outputs

    def silu(inputs: Array) -> Array:
        """x·sigmoid(x), in a form that cannot overflow. It overwrites its input."""
        inputs *= half
        outputs = np.tanh(inputs)
        outputs *= inputs
        outputs += inputs
        return outputs

    half = np.array(0.5, dtype=np.float32)
    return Networks(weights, affine, silu)
