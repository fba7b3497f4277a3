"""The targets of one run, encoded only when they are needed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from magservo_core.arrays import Array, Mask, finite_chips
from magservo_core.errors import InputError
from magservo_core.target import Target
from magservo_model import Model
from magservo_model.diagnosis import Diagnostician
from magservo_model.observer import FROZEN_AFTER

MAX_TARGETS = 100_000
ERRATIC = 5.0
"""A chip whose taught frames spread this many times more than the median chip's is left out."""
_KEPT = 16
_SCREENED_AT_ONCE = 1000


@dataclass(frozen=True, eq=False)
class Reference:
    """A target's mean frame, and the model's view of it."""

    field: Array
    """(sensors, 3) Corrected tesla."""
    frames: int
    mask: Mask
    latent: Array
    slope: Array
    """(3 × sensors, 6) Tesla per normalised action."""


class References:
    """Raises `InputError` for targets that do not suit the model."""

    def __init__(self, model: Model, targets: Sequence[Target], background: Array | None) -> None:
        _check_shapes(model, targets)
        self._model, self._targets = model, list(targets)
        self.background, self.earlier = backgrounds(targets, background)
        self._diagnostician = Diagnostician(model)
        self._prepared: dict[int, Reference] = {}
        for index in self._suspects():
            self[index]
        self.noise = self._measure_noise()
        """(sensors, 3) Standard deviation of one frame."""

    def __len__(self) -> int:
        return len(self._targets)

    def __getitem__(self, index: int) -> Reference:
        """An index past the end gives the last target, as the paper's reference sequence does."""
        index = min(index, len(self) - 1)
        if index not in self._prepared:
            if len(self._prepared) >= _KEPT:
                del self._prepared[next(iter(self._prepared))]
            self._prepared[index] = self._prepare(index)
        return self._prepared[index]

    def correct(self, field: Array) -> Array:
        """Correct a frame of the present."""
        return self._model.correct(field, self.background, self.earlier)

    def frames(self, index: int) -> Array:
        """A target's frames, corrected by the background of their own time."""
        target = self._targets[min(index, len(self) - 1)]
        background = self.background if target.background is None else target.background
        return self._model.correct(target.frames, background, self.earlier)

    def _prepare(self, index: int) -> Reference:
        frames = self.frames(index)
        mean, trusted = _summarise(frames)
        found = self._diagnostician.diagnose(mean, trusted)
        if found.fault:
            raise InputError(f"Target {index} does not suit this model. {found.fault}")
        slope = self._model.linearise(found.latent, found.jacobian)[1]
        return Reference(mean, len(frames), found.mask, found.latent, slope)

    def _suspects(self) -> set[int]:
        """The first target, and the oddest of each stretch: checking all would take too long."""
        suspects = {0}
        for start in range(0, len(self), _SCREENED_AT_ONCE):
            indices = range(start, min(start + _SCREENED_AT_ONCE, len(self)))
            fields = np.stack([self.frames(index)[0] for index in indices])
            masks = finite_chips(fields)
            decoded = self._model.decode(self._model.encode(fields, masks))
            misfit = np.nan_to_num(np.abs(fields - decoded)).mean(axis=(1, 2))
            size = np.nan_to_num(np.abs(fields)).mean(axis=(1, 2))
            oddest = (misfit.argmax(), size.argmin(), size.argmax(), masks.sum(axis=1).argmin())
            suspects |= {start + int(index) for index in oddest}
        return suspects

    def _measure_noise(self) -> Array:
        """From the spread of the taught frames, or the model's figure if they show none."""
        squares, freedom = np.zeros((self._model.sensors, 3)), np.zeros((self._model.sensors, 1))
        for index in range(min(len(self), 20)):
            frames = self.frames(index)
            mean, trusted = _summarise(frames)
            squares += np.where(trusted[:, None], np.nansum((frames - mean) ** 2, axis=0), 0.0)
            freedom += (trusted * (finite_chips(frames).sum(axis=0) - 1))[:, None]
        seen = freedom[:, 0] > 0
        if freedom.sum() < 40:
            return self._model.noise
        pooled = squares[seen].sum(axis=0) / freedom.sum()
        own = (squares + 60 * pooled) / (freedom + 60)  # few frames say little about one chip
        return np.sqrt(np.maximum(own, (0.05 * self._model.noise) ** 2))


def backgrounds(
    targets: Sequence[Target], present: Array | None
) -> tuple[Array | None, Array | None]:
    """The present background and that of teaching. One not given is taken not to have changed."""
    earlier = targets[0].background
    return earlier if present is None else present, earlier


def _summarise(frames: Array) -> tuple[Array, Mask]:
    """The mean frame, and which chips were mostly valid, neither frozen nor erratic."""
    valid = finite_chips(frames)[..., None]
    counts = valid.sum(axis=0)
    mean = np.where(valid, frames, 0.0).sum(axis=0) / np.maximum(counts, 1)
    trusted = 2 * counts[:, 0] > len(frames)
    spread = np.abs(np.where(valid, frames - mean, 0.0)).max(axis=(0, 2))
    typical = np.median(spread[trusted]) if trusted.any() else 0.0
    if len(frames) > FROZEN_AFTER and typical > 1e-15:
        trusted &= (spread > 1e-15) & (spread < ERRATIC * typical)
    return mean, trusted


def _check_shapes(model: Model, targets: Sequence[Target]) -> None:
    if not isinstance(targets, Sequence) or not all(isinstance(t, Target) for t in targets):
        raise InputError("targets must be a list of Target objects, such as [Target(frames)].")
    if not 1 <= len(targets) <= MAX_TARGETS:
        raise InputError(f"Give 1 to {MAX_TARGETS:,} targets; got {len(targets):,}.")
    for index, target in enumerate(targets):
        if target.frames.shape[1] != model.sensors:
            raise InputError(
                f"Target {index} has {target.frames.shape[1]} sensors, but the model has "
                f"{model.sensors}. Teach it again on this board."
            )
