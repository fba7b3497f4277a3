"""The paper's baseline: a network that regresses the tool's pose on one frame."""

import numpy as np
import torch
from torch import nn

from magservo_bench.baselines.localising import Locate
from magservo_bench.baselines.neighbours import Neighbours
from magservo_core import poses
from magservo_core.arrays import Array
from magservo_core.recording import Recording

WIDTH = 128
BATCH = 256
LEARNING_RATE = 1e-2
STEPS = 24_000


def localisation_network(
    recording: Recording, rng: np.random.Generator, steps: int = STEPS
) -> Locate:
    """Train on the recording. At run time, an invalid chip is filled in from the nearest row."""
    neighbours = Neighbours(recording)
    centre = poses.mean(neighbours.poses)
    offsets = poses.between(centre, neighbours.poses)
    spread = np.repeat(poses.magnitude(offsets.std(axis=0)), 3)
    mean, scale = neighbours.fields.mean(axis=0), neighbours.fields.std()

    def inputs(fields: Array) -> torch.Tensor:
        # The field falls with the cube of distance; asinh evens that out.
        squashed = np.arcsinh(2 * (fields - mean) / scale).reshape(len(fields), -1)
        return torch.tensor(squashed, dtype=torch.float32)

    network = _train(
        inputs(neighbours.fields), torch.tensor(offsets / spread, dtype=torch.float32), rng, steps
    )

    def locate(field: Array, guess: Array | None) -> Array:
        if not np.isfinite(field).all():
            alike = neighbours.fields[neighbours.nearest(field)[0]]
            field = np.where(np.isfinite(field), field, alike)
        with torch.no_grad():
            return poses.compose(centre, spread * network(inputs(field[None]))[0].numpy())

    return locate


def _train(
    inputs: torch.Tensor, labels: torch.Tensor, rng: np.random.Generator, steps: int
) -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(rng.integers(2**31)))
        network = nn.Sequential(
            nn.Linear(inputs.shape[1], WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, 6),
        )
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps)
    for _ in range(steps):
        rows = torch.from_numpy(rng.integers(len(inputs), size=BATCH))
        loss = nn.functional.smooth_l1_loss(network(inputs[rows]), labels[rows], beta=0.02)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network
