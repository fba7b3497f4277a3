"""Judge one frame by the decoder's residual: which chips are bad, and whether it makes sense."""

from dataclasses import dataclass

import numpy as np

from magservo_core.arrays import MICROTESLA, Array, Mask
from magservo_model.ambient import ambient_shapes
from magservo_model.model import Model
from magservo_model.preprocessing import field_strength, middle

BAD_SHARE = 0.25
"""The largest share of chips that may be masked; training masks no more."""
MISFITS = 7.0
STRENGTH_SHARE = 0.05
"""A chip is bad past this many typical misfits, plus this share of the field around it."""
STANDS_OUT = 3.0
"""It must also be this many times worse than the median chip."""
ABSURD = 1e4
"""Tesla. Clipping here keeps any garbage from overflowing."""
REWEIGHTINGS = 8
AMBIENT_PRIOR = 10 * MICROTESLA
RANGE_MARGIN = 1.0
"""How far past the training range a frame may lie, in normalised actions: 10 mm or 10°."""
WILD = 10.0
"""A chip this many times the field's strength is suspect before anything is encoded."""
_MISMATCH = (
    "the sensor order or unit is wrong, a magnet is missing, or the tool is outside the training "
    "range. Check the rig with `magservo doctor`, and take a new background."
)


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """A frame's latent, found without its bad chips and without distant sources."""

    mask: Mask
    latent: Array
    jacobian: Array
    ambient: Array
    """(sensors, 3) The part of the frame that is put down to distant sources."""
    fault: str


class Diagnostician:
    """Masks the worst chip and encodes again, until the rest agree with the decoder."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._shapes = np.hstack(ambient_shapes(model.layout, order=1))
        ridge = model.thresholds.misfit**2 / (AMBIENT_PRIOR**2 * model.sensors)
        self._moving = model.directions.shape[1]
        self._ridge = np.diag([1e-9] * self._moving + [ridge] * self._shapes.shape[1])

    def diagnose(self, corrected: Array, mask: Mask, ambient: Array | float = 0.0) -> Diagnosis:
        """`mask` is False for chips known to be bad; `ambient` is that of the frame before."""
        model, mask = self._model, mask.copy()
        corrected = np.where(mask[:, None], corrected, 0.0).clip(-ABSURD, ABSURD)
        distant = np.zeros_like(corrected) + ambient
        strength = float(field_strength(corrected[mask])) if mask.any() else 0.0
        fault = self._count_fault(mask) or self._strength_fault(strength)
        if fault:
            latent: Array = np.zeros(len(model.weights["decoder.in.weight"]), dtype=np.float32)
            return Diagnosis(mask, latent, model.jacobian(latent), 0 * distant, fault)
        sizes = np.linalg.norm(corrected - middle(corrected[mask].T), axis=1)
        limit = MISFITS * model.thresholds.misfit + STRENGTH_SHARE * strength
        limits = limit + STRENGTH_SHARE * (sizes.clip(strength, WILD * strength) - strength)
        trusted, mask = mask, mask & (sizes < WILD * strength)
        for _ in range(int(BAD_SHARE * model.sensors) + 5):
            latent = model.encode(corrected - distant, mask)
            jacobian = model.jacobian(latent)
            found, misfits = self._explain(corrected, mask, latent, jacobian, limit)
            typical = float(middle(misfits[mask]))
            bad = misfits > np.maximum(limits, STANDS_OUT * typical)
            if (bad & mask).any() and not self._count_fault(mask):
                mask[np.argmax(misfits * (bad & mask))] = False
                continue
            # A sound chip may have been blamed while a bad one still bent the fit.
            cleared = trusted & ~mask & (misfits < limits / 2)
            change, distant = np.abs(found - distant).max(), found
            mask |= cleared
            if change < limit / 2 and not cleared.any():
                break
        fault = self._count_fault(mask) or self._misfit_fault(typical, limit, distant, strength)
        fault = fault or self._range_fault(latent)
        return Diagnosis(mask, latent, jacobian, 0 * distant if fault else distant, fault)

    def _explain(
        self, corrected: Array, mask: Mask, latent: Array, jacobian: Array, limit: float
    ) -> tuple[Array, Array]:
        """Fit a small move and an ambient field; return that field and each chip's leftover."""
        decoded, slope = self._model.linearise(latent, jacobian)
        design = np.hstack([slope @ self._model.directions / MICROTESLA, self._shapes])
        residual = corrected.ravel() - decoded
        weights = 1.0 * mask
        for _ in range(REWEIGHTINGS):
            weighted = design.T * np.repeat(weights, 3)
            fit = np.linalg.solve(weighted @ design + self._ridge, weighted @ residual)
            misfits = np.linalg.norm((residual - design @ fit).reshape(-1, 3), axis=1)
            if misfits[mask].max() < limit / 2:
                break
            # Least squares spreads a bad chip's error over its neighbours; this takes it back.
            weights = mask / (1 + (4 * misfits / limit) ** 2)
        return (self._shapes @ fit[self._moving :]).reshape(-1, 3), misfits

    def _count_fault(self, mask: Mask) -> str:
        bad = np.flatnonzero(~mask)
        if len(bad) == len(mask):
            return "No chip gives a finite, changing reading. Check the board and board.unit."
        if len(bad) > BAD_SHARE * len(mask):
            return (
                f"Too many bad chips ({', '.join(map(str, bad))}). Either they have failed, or "
                f"{_MISMATCH}"
            )
        return ""

    def _strength_fault(self, strength: float) -> str:
        limits = self._model.thresholds
        if 0.6 * limits.weakest <= strength <= 2 * limits.strongest:
            return ""
        seen = (
            f"{strength / MICROTESLA:.3g} µT against {limits.weakest / MICROTESLA:.3g} to "
            f"{limits.strongest / MICROTESLA:.3g} µT in training"
        )
        if strength < limits.weakest:
            return (
                f"The field is too weak ({seen}): a magnet is missing, the tool is far outside "
                "the training range, or the unit is wrong. Check the tool and board.unit."
            )
        return (
            f"The field is too strong ({seen}): the unit is wrong, or the tool is below the "
            "training range. Check board.unit and the tool's height."
        )

    def _misfit_fault(self, typical: float, limit: float, distant: Array, strength: float) -> str:
        if typical <= 0.7 * limit and np.sqrt(np.mean(distant**2)) <= strength:
            return ""
        return (
            f"The field does not match the model (chips are off by {typical / MICROTESLA:.3g} µT): "
            f"{_MISMATCH}"
        )

    def _range_fault(self, latent: Array) -> str:
        place, (least, greatest) = self._model.networks.chart(latent), self._model.extent
        if np.all((place >= least - RANGE_MARGIN) & (place <= greatest + RANGE_MARGIN)):
            return ""
        return (
            "The field is outside the training range, or a magnet is missing. Bring the tool "
            "back over the board with `magservo home`."
        )
