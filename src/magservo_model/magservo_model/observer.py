"""Frame in, observation out, with a memory of each chip's health."""

import numpy as np
from numpy.typing import ArrayLike

from magservo_core.arrays import Array, as_array, finite_chips
from magservo_model.diagnosis import Diagnostician
from magservo_model.model import Model
from magservo_model.observation import Observation

FROZEN_AFTER = 3
"""Noise of a count or more makes this many exact repeats of x, y and z all but impossible."""
QUARANTINE = 40
"""Frames for which a chip stays masked after it last misbehaved, which outlasts spiking."""


class Observer:
    """Encodes successive frames. `background` and `earlier` are as in `Model.correct`."""

    def __init__(
        self, model: Model, background: Array | None = None, earlier: Array | None = None
    ) -> None:
        self.model = model
        if background is not None:
            background = as_array(background, (model.sensors, 3), "The background")
        self._backgrounds = (background, earlier)
        self._diagnostician = Diagnostician(model)
        self._last: Array = np.full((model.sensors, 3), np.nan)
        self._repeats = np.zeros(model.sensors, dtype=int)
        self._quarantine = np.zeros(model.sensors, dtype=int)
        self._ambient: Array | float = 0.0

    def observe(self, field: ArrayLike) -> Observation:
        """`field` is (sensors, 3) raw tesla, with NaN for an invalid chip."""
        frame = as_array(field, (self.model.sensors, 3), "A frame for this model").copy()
        corrected = self.model.correct(frame, *self._backgrounds)
        finite = finite_chips(corrected)
        repeated = (frame == self._last).all(axis=1)
        self._last, self._repeats = frame, (self._repeats + 1) * repeated
        frozen = finite.any() and repeated[finite].all()
        alive = finite & (frozen | (self._repeats < FROZEN_AFTER))
        trusted = alive & (self._quarantine == 0)
        found = self._diagnostician.diagnose(corrected, trusted, self._ambient)
        fault = found.fault
        if frozen:
            fault = "The frames are frozen: the board repeats itself exactly. Restart the board."
        self._quarantine = np.maximum(self._quarantine - 1, 0)
        if not fault:  # a frame that is wrong as a whole says nothing about single chips
            self._quarantine[trusted & ~found.mask] = QUARANTINE
        self._ambient = found.ambient
        return Observation(frame, found.mask, found.latent, found.jacobian, self.model.id, fault)
