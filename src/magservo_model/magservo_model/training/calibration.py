"""Noise, thresholds and usable directions, measured on the data once the networks are trained."""

from dataclasses import replace

import numpy as np
from scipy.linalg import null_space

from magservo_core.arrays import Array, Indices, finite_chips
from magservo_model.info import Thresholds
from magservo_model.model import Model
from magservo_model.preprocessing import field_strength
from magservo_model.training.transitions import Transitions

EXCITED = 0.06
VISIBLE = 0.08
"""A direction counts if it has this share of the strongest one's motion, or of its effect."""
FINE_RANGE = 0.4
"""Fine control starts about this many normalised actions from the target: 4 mm or 4°."""
_MEDIAN_OF_NORMAL = 0.6745


def excited_directions(actions: Array) -> Array:
    """Orthonormal columns that span the motion in the data."""
    return _strong_directions(actions.T @ actions, EXCITED)


def _strong_directions(second_moment: Array, share: float) -> Array:
    powers, directions = np.linalg.eigh(second_moment)
    return directions[:, powers > share**2 * powers[-1]]


def _usable_directions(slopes: Array, excited: Array) -> Array:
    """The excited directions, less those that the field does not show."""
    effect = excited.T @ np.einsum("nci,ncj->ij", slopes, slopes) @ excited
    visible = excited @ _strong_directions(effect, VISIBLE)
    held = []
    for direction in null_space(visible.T).T:
        # Spin about a magnet that is off the tool point also shifts that point. Holding the spin
        # itself still leaves every translation free.
        turns = np.linalg.norm(direction[3:]) > 0.5
        held.append(np.where(np.repeat([not turns, turns], 3), direction, 0.0))
    return null_space(np.array(held)) if held else np.eye(6)


def calibrate(
    draft: Model,
    corrected: Array,
    held_out: Indices,
    pairs: Transitions,
    noise: Array | None,
    rng: np.random.Generator,
) -> Model:
    """Finish a model whose `directions` are the excited ones. `pairs` are held-out transitions."""
    fields = corrected[held_out]
    masks = finite_chips(fields)
    latents = draft.encode(fields, masks)
    jacobians = draft.jacobian(latents)
    decoded, slopes = draft.linearise(latents, jacobians)
    residuals = np.ma.masked_invalid(fields - decoded.reshape(fields.shape))
    row_noise = _noise_of(residuals)
    noise = row_noise if noise is None else np.maximum(noise, 0.3 * np.median(noise))
    misfit = max(np.ma.median((residuals**2).sum(axis=-1) ** 0.5), np.sqrt(3) * np.median(noise))

    directions = _usable_directions(slopes, draft.directions)
    singular = np.linalg.svd(jacobians @ directions, compute_uv=False)
    shaken = draft.encode(fields + noise * rng.standard_normal(fields.shape), masks)
    latent_noise = float(np.sqrt(np.mean(np.sum((shaken - latents) ** 2, axis=1))))
    enter = max(FINE_RANGE * float(np.median(singular.mean(axis=1))), 3 * latent_noise)
    sample = corrected[rng.permutation(len(corrected))[:20_000]]
    working = finite_chips(sample).mean(axis=0) > 0.5
    strengths = field_strength(sample[:, working])
    thresholds = Thresholds(
        enter=enter,
        exit=enter * 0.5 / 0.3,  # the paper's ratio
        noise=latent_noise,
        sigma_floor=0.5 * float(np.percentile(singular[:, -1], 1)),
        kappa_max=2 * float(np.percentile(singular[:, 0] / singular[:, -1], 99)),
        motion_error=_motion_error(draft, corrected, pairs, row_noise),
        misfit=float(misfit),
        weakest=float(np.nanmin(strengths)),
        strongest=float(np.nanmax(strengths)),
    )
    return replace(draft, noise=noise, directions=directions, thresholds=thresholds)


def _noise_of(residuals: np.ma.MaskedArray) -> Array:
    """Each channel's spread, drawn towards that of its axis while rows are few."""
    own = np.ma.median(np.abs(residuals), axis=0) / _MEDIAN_OF_NORMAL
    pooled = np.ma.median(own, axis=0)
    trust = residuals.count(axis=0) / (residuals.count(axis=0) + 100)
    return np.sqrt(trust * own.filled(0.0) ** 2 + (1 - trust) * np.asarray(pooled) ** 2)


def _motion_error(model: Model, corrected: Array, pairs: Transitions, noise: Array) -> float:
    """The share of a field change that the dynamics get wrong, beyond what noise explains."""
    before, after = corrected[pairs.start], corrected[pairs.end]
    latents = model.encode(before, finite_chips(before))
    predicted = model.decode(model.networks.advance(latents, pairs.actions)) - model.decode(latents)
    missed = np.nanmean(((after - before - predicted) / noise) ** 2, axis=(1, 2)) - 2
    change = np.mean((predicted / noise) ** 2, axis=(1, 2))
    longer = change >= np.median(change)
    return float(np.sqrt(max(np.mean(missed[longer] / change[longer]), 0.0)))
