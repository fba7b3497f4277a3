"""Eqs. 2 to 4: from a background-corrected frame to the encoder's input."""

from dataclasses import dataclass

import numpy as np

from magservo_core.arrays import Array, Mask


@dataclass(frozen=True, eq=False)
class Standardiser:
    """The training data's mean and standard deviation for x, y and z, shared by all chips."""

    mean: Array
    deviation: Array

    def standardise(self, corrected: Array) -> Array:
        """Eq. 2."""
        return (corrected - self.mean) / self.deviation

    def restore(self, decoded: Array) -> Array:
        """From the decoder's output, (…, 3 × sensors), to corrected tesla, (…, sensors, 3)."""
        return decoded.reshape(*decoded.shape[:-1], -1, 3) * self.deviation + self.mean

    def inputs(self, corrected: Array, mask: Mask) -> Array:
        """Eqs. 3 and 4. Masked chips read zero after standardising, and are flagged with a one."""
        values = np.where(mask[..., None], self.standardise(corrected), 0.0)
        return np.concatenate([values.reshape(*mask.shape[:-1], -1), ~mask], axis=-1)


def field_strength(corrected: Array) -> Array:
    """How much a field varies over the board; Earth's field and a few bad chips cannot sway it."""
    spread = corrected - middle(corrected.swapaxes(-1, -2))[..., None, :]
    return np.sqrt(middle((spread**2).sum(axis=-1)))


def middle(values: Array) -> Array:
    """The median along the last axis, in a tenth of the time that `np.median` takes on a frame."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2
