"""The move that explains a difference between two fields, and how far to trust it."""

from dataclasses import dataclass

import numpy as np

from magservo_core import poses
from magservo_core.arrays import Array, Mask
from magservo_model import Model
from magservo_model.actions import ACTION_SCALE
from magservo_model.ambient import ambient_shapes

AMBIENT_ORDER = 2
PRICE = 3.5
"""What one more free direction must take off χ² to be worth the noise that it lets in."""
SPARE = 6
"""Degrees of freedom that are never fitted, so that drift always shows."""


@dataclass(frozen=True, eq=False)
class Offset:
    """An estimate of the way to a target."""

    action: Array
    covariance: Array
    """(6, 6) Of `action`. It grows with whatever the fit does not explain."""
    drift: float
    """RMS field per channel that neither the pose, distant sources nor noise explain, in tesla."""

    @property
    def uncertainty(self) -> Array:
        """RMS metres and radians."""
        return poses.magnitude(np.sqrt(np.diag(self.covariance)) * ACTION_SCALE)


class OffsetSolver:
    """Noise-weighted least squares along the decoder's slope.

    Distant sources (uniform, gradient, second order) and a change in the magnets' strength are
    fitted too, and so ignored, but only when the residual calls for them: each costs some noise.
    """

    def __init__(self, model: Model, noise: Array) -> None:
        self._directions = model.directions
        self._noise = noise.reshape(-1, 1)
        shapes = ambient_shapes(model.layout, AMBIENT_ORDER)
        self._shapes = np.hstack(shapes) * noise.mean()
        # Columns are the pose's, the ambient shapes by order, then the strength.
        widths = np.cumsum([self._directions.shape[1], *(order.shape[1] for order in shapes)])
        ambient = np.arange(widths[-1]) < widths[:, None]
        self._choices = np.block([[ambient, np.full((len(widths), 1), on)] for on in (False, True)])
        self._pairs = self._choices[:, :, None] & self._choices[:, None, :]
        self._sizes = self._choices.sum(axis=1)

    def solve(
        self, field: Array, wanted: Array, mask: Mask, slope: Array, variance: float
    ) -> Offset:
        """Both fields are corrected tesla; `variance` is their difference's, in frames."""
        rows, count = np.repeat(mask, 3), self._directions.shape[1]
        columns = [slope @ self._directions, self._shapes, wanted.reshape(-1, 1)]
        design = (np.hstack(columns) / self._noise)[rows]
        residual = ((wanted.ravel() - field.ravel()) / self._noise[:, 0])[rows]

        # Every choice of columns at once: a column that is left out gets a row of the identity.
        identity = np.eye(design.shape[1])
        normals = np.where(self._pairs, design.T @ design + 1e-9 * identity, identity)
        moments = self._choices * (residual @ design)
        fits = np.linalg.solve(normals, moments[..., None])[..., 0]
        misfits = residual @ residual - np.sum(fits * moments, axis=1)
        freedom = np.maximum(len(residual) - self._sizes, 1)
        allowed = freedom >= min(SPARE, freedom[0])
        level = max(variance, float(np.min((misfits / freedom)[allowed])))
        best = int(np.argmin(np.where(allowed, misfits / level + PRICE * self._sizes, np.inf)))

        unexplained = misfits[best] / freedom[best]
        # Noise alone keeps the unexplained share below this, but for one time in a thousand or so.
        drifted = unexplained > variance * (1.1 + 4 * np.sqrt(2 / freedom[best]))
        covariance = max(variance, unexplained) * np.linalg.inv(normals[best])[:count, :count]
        return Offset(
            action=self._directions @ fits[best, :count],
            covariance=self._directions @ covariance @ self._directions.T,
            drift=float(np.sqrt(unexplained - variance) * self._noise.mean()) if drifted else 0.0,
        )
