"""Random batches of rows, masked inputs and rollout windows, as tensors."""

import numpy as np
import torch
from torch import Tensor

from magservo_core.arrays import Array, Indices, Mask, finite_chips
from magservo_model.preprocessing import Standardiser
from magservo_model.training.settings import TrainSettings
from magservo_model.training.transitions import Transitions


class Batches:
    """One split of a recording. Row numbers are those of the whole recording."""

    def __init__(
        self,
        corrected: Array,
        standardiser: Standardiser,
        places: Array,
        members: Mask,
        transitions: Transitions,
        settings: TrainSettings,
    ) -> None:
        self._settings = settings
        self.inputs = self.tensor(standardiser.inputs(corrected, finite_chips(corrected)))
        self.places = self.tensor(places)
        self.members: Indices = np.flatnonzero(members)
        self.transitions = transitions
        self._sensors = corrected.shape[1]
        self._first = np.searchsorted(transitions.start, np.arange(len(corrected) + 1))

    def tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self._settings.device)

    def rows(self, count: int, rng: np.random.Generator) -> Indices:
        return self.members[rng.integers(len(self.members), size=count)]

    def field(self, rows: Indices) -> tuple[Tensor, Tensor]:
        """The complete standardised fields, and ones where they were validly measured."""
        values, missing = self.inputs[rows].split([3 * self._sensors, self._sensors], dim=-1)
        return values, (1 - missing).repeat_interleave(3, dim=-1)

    def corrupted(self, rows: Indices, rng: np.random.Generator) -> Tensor:
        """Inputs with some chips masked (Eq. 3) and some noise added; about half keep every chip.

        Without the noise, a 32-D latent copies its input instead of finding the 6-D surface that
        the readings lie on, and the decoder's residual says little about a bad chip.
        """
        count, sensors = len(rows), self._sensors
        share = self._settings.masking * rng.uniform(-1, 1, (count, 1))
        level = self._settings.jitter * rng.random((count, 1), dtype=np.float32) ** 2
        noise = level * rng.standard_normal((count, 3 * sensors), dtype=np.float32)
        values, missing = self.inputs[rows].split([3 * sensors, sensors], dim=-1)
        missing = torch.maximum(missing, self.tensor(1.0 * (rng.random((count, sensors)) < share)))
        kept = (values + self.tensor(noise)) * (1 - missing).repeat_interleave(3, dim=-1)
        return torch.cat([kept, missing], dim=-1)

    def windows(self, count: int, length: int, rng: np.random.Generator) -> tuple[Indices, Tensor]:
        """Chains of transitions: rows, (length + 1, count), and actions, (length, count, 6)."""
        links = [rng.integers(len(self.transitions), size=count)]
        for _ in range(length - 1):
            at = self.transitions.end[links[-1]]  # transitions run both ways, so one leaves here
            links.append(rng.integers(self._first[at], self._first[at + 1]))
        chain = self.transitions.where(np.stack(links))
        return np.concatenate([chain.start[:1], chain.end]), self.tensor(chain.actions)
