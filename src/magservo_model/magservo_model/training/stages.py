"""The three stages of the paper's Fig. 2, and the chart that is fitted after them."""

import math
import warnings
from collections.abc import Callable, Mapping

import numpy as np
import torch
from scipy.cluster.vq import kmeans2, vq
from torch import Tensor
from torch.nn import functional

from magservo_core.arrays import Array, Indices
from magservo_core.errors import InputError
from magservo_model.networks import Networks, layer_shapes
from magservo_model.training import losses
from magservo_model.training.batches import Batches
from magservo_model.training.settings import TrainSettings
from magservo_model.training.soap import Soap

Progress = Callable[[str, float], None]
"""Called with a stage's name and the share of it that is done."""
Loss = Callable[[Batches, int, np.random.Generator], Tensor]
SCHEDULES = {
    "representation": (5000, 384, 5e-3),
    "dynamics": (1500, 256, 5e-3),
    "joint": (2000, 128, 3e-3),
    "chart": (1200, 256, 5e-3),
}
"""Steps, batch size and peak learning rate of each stage."""
VALIDATIONS = 12
VALIDATION_BATCH = 2048


def initial_weights(sensors: int, settings: TrainSettings) -> dict[str, Array]:
    rng = np.random.default_rng(settings.seed)
    weights: dict[str, Array] = {}
    for name, shape in layer_shapes(sensors, settings.latent, settings.width).items():
        gain = 0.0 if name.endswith("bias") else 0.3 if ".out." in name else 1.0
        weights[name] = (gain / math.sqrt(shape[0]) * rng.standard_normal(shape)).astype(np.float32)
    return weights


def torch_networks(weights: Mapping[str, Tensor]) -> Networks[Tensor]:
    def affine(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.linear(inputs, weight.T, bias)

    return Networks(weights, affine, functional.silu)


class Stages:
    """Trains one set of weights. Each stage keeps those that did best on the validation split."""

    def __init__(
        self,
        weights: Mapping[str, Array],
        training: Batches,
        validation: Batches,
        settings: TrainSettings,
        progress: Progress,
    ) -> None:
        self._weights = {k: training.tensor(v).clone().requires_grad_() for k, v in weights.items()}
        self._nets = torch_networks(self._weights)
        self._training, self._validation = training, validation
        self._settings = settings
        self._progress = progress
        self._rng = np.random.default_rng(settings.seed)

    def weights(self) -> dict[str, Array]:
        return {name: w.detach().cpu().numpy().copy() for name, w in self._weights.items()}

    def representation(self) -> None:
        """Stage 1: the masked autoencoder."""
        self._descend("representation", ("encoder", "decoder"), self._reconstruction)
        self._standardise_latent()

    def dynamics(self) -> None:
        """Stage 2: the Jacobian network on a frozen encoder (Eq. 12)."""
        latents = self._encode_all()

        def loss(data: Batches, count: int, rng: np.random.Generator) -> Tensor:
            rows, actions = data.windows(count, 1, rng)
            return self._transition(latents[rows[0]], actions[0], latents[rows[1]])[0]

        self._descend("dynamics", ("jacobian",), loss)

    def joint(self) -> None:
        """Stage 3: everything at once (Eq. 16)."""
        settings, latents = self._settings, self._encode_all()
        anchors = self._choose_anchors(latents)
        spread = latents[self._training.members].std(dim=0)

        def loss(data: Batches, count: int, rng: np.random.Generator) -> Tensor:
            rows, actions = data.windows(count, settings.horizon, rng)
            encoded = self._nets.encode(data.inputs[np.concatenate([anchors, rows.ravel()])])
            drift = losses.rosetta(encoded[: len(anchors)], latents[anchors], spread)
            window = encoded[len(anchors) :].reshape(*rows.shape, -1)
            dynamics, first = self._transition(window[0], actions[0], window[1])
            rollout = [first]
            for action in actions[1:]:
                rollout.append(self._nets.advance(rollout[-1], action))
            return (
                settings.reconstruction_weight * self._reconstruction(data, 3 * count, rng)
                + dynamics
                + settings.rollout_weight * losses.prediction(torch.stack(rollout), window[1:])
                + settings.rosetta_weight * drift
            )

        self._descend("joint", ("encoder", "decoder", "jacobian"), loss)

    def chart(self) -> None:
        """Rough coordinates for each latent. Nothing else depends on them, so they come last."""

        def loss(data: Batches, count: int, rng: np.random.Generator) -> Tensor:
            rows = data.rows(count, rng)
            with torch.no_grad():
                latents = self._nets.encode(data.corrupted(rows, rng))
            return functional.huber_loss(self._nets.chart(latents), data.places[rows], delta=0.1)

        self._descend("chart", ("chart",), loss)

    def _reconstruction(self, data: Batches, count: int, rng: np.random.Generator) -> Tensor:
        rows = data.rows(count, rng)
        decoded = self._nets.decode(self._nets.encode(data.corrupted(rows, rng)))
        return losses.reconstruction(decoded, *data.field(rows))

    def _transition(self, before: Tensor, action: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 12, and the prediction that it scored."""
        jacobian = self._nets.jacobian(before)
        predicted = self._nets.advance(before, action, jacobian)
        inverse = losses.inverse_consistency(jacobian, after - before, action)
        forward = losses.prediction(predicted, after)
        return forward + self._settings.inverse_weight * inverse, predicted

    @torch.no_grad()
    def _encode_all(self) -> Tensor:
        return torch.cat([self._nets.encode(part) for part in self._training.inputs.split(8192)])

    @torch.no_grad()
    def _standardise_latent(self) -> None:
        """Give each coordinate unit spread, so that the loss weights mean the same on any rig."""
        latents, weights = self._encode_all()[self._training.members], self._weights
        mean, spread = latents.mean(dim=0), latents.std(dim=0).clamp(min=1e-6)
        weights["encoder.out.weight"].div_(spread)
        weights["encoder.out.bias"].sub_(mean).div_(spread)
        weights["decoder.in.bias"].add_(mean @ weights["decoder.in.weight"])
        weights["decoder.in.weight"].mul_(spread[:, None])

    def _choose_anchors(self, latents: Tensor) -> Indices:
        """The row nearest to each k-means centroid of a large batch."""
        rows: Indices = np.unique(self._training.rows(8192, self._rng))
        points = latents[rows].cpu().numpy()
        seeds = self._rng.permutation(points)[: self._settings.anchors]
        with warnings.catch_warnings():
            # An empty cluster keeps its seed, which is a fine anchor.
            warnings.simplefilter("ignore")
            centroids, _ = kmeans2(points, seeds, minit="matrix")
        return rows[vq(centroids, points)[0]]

    def _descend(self, stage: str, networks: tuple[str, ...], loss: Loss) -> None:
        steps, batch, rate = SCHEDULES[stage]
        trained = [weight for name, weight in self._weights.items() if name.startswith(networks)]
        optimiser = Soap(trained)
        steps = math.ceil(steps * self._settings.effort)
        best, kept = math.inf, None
        for step in range(steps + 1):
            if step % math.ceil(steps / VALIDATIONS) == 0 or step == steps:
                with torch.no_grad():
                    same_batch = np.random.default_rng(0)
                    score = loss(self._validation, VALIDATION_BATCH, same_batch).item()
                if score < best:
                    best, kept = score, [weight.detach().clone() for weight in trained]
            if step % 20 == 0 or step == steps:
                self._progress(stage, step / steps)
            if step < steps:
                schedule = min(1.0, (step + 1) / 50, (steps - step) / (0.9 * steps))
                optimiser.descend(loss(self._training, batch, self._rng), rate * schedule)
        if kept is None:
            raise InputError(f"Training diverged in the {stage} stage. Check the data's units.")
        with torch.no_grad():
            for weight, value in zip(trained, kept, strict=True):
                weight.copy_(value)
