"""The move that explains a difference between two fields, and how far to trust it."""

from dataclasses import dataclass

import numpy as np

from magservo_core import poses
from magservo_core.arrays import Array, Mask
from magservo_model import Model
from magservo_model.actions import ACTION_SCALE
from magservo_model.ambient import ambient_shapes

FALL_OFF = 0.35
"""How much weaker each order of a source's field is than the last, at a few boards' distance."""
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

    A uniform field, a distant source and a change in the magnets' strength are fitted too, and so
    ignored, but only when the residual calls for them: each costs some noise.
    """

    def __init__(self, model: Model, noise: Array) -> None:
        self._directions = model.directions
        self._noise = noise.reshape(-1, 1)
        shapes = ambient_shapes(model.layout, order=3)
        self._shapes = np.hstack(shapes) * noise.mean()
        # Columns are the pose's, then the strength, then the ambient shapes by order.
        widths = [self._directions.shape[1], 1, *(order.shape[1] for order in shapes)]
        self._orders = np.repeat(np.arange(len(widths)) - 2, widths)
        self._choices = np.array(
            [
                (self._orders == -2) | (self._orders <= order) & (strength | (self._orders >= 0))
                for order in range(-1, min(len(shapes), 3))
                for strength in (False, True)
            ]
        )
        self._sizes = self._choices.sum(axis=1)
        self._width = int(self._sizes.max())
        self._chosen = self._choices[:, : self._width]
        self._pairs = self._chosen[:, :, None] & self._chosen[:, None, :]

    def solve(
        self, field: Array, wanted: Array, mask: Mask, slope: Array, variance: float
    ) -> Offset:
        """Both fields are corrected tesla; `variance` is their difference's, in frames."""
        rows, count = np.repeat(mask, 3), self._directions.shape[1]
        columns = [slope @ self._directions, wanted.reshape(-1, 1), self._shapes]
        design = (np.hstack(columns) / self._noise)[rows]
        residual = ((wanted.ravel() - field.ravel()) / self._noise[:, 0])[rows]
        normal = design.T @ design + 1e-9 * np.eye(design.shape[1])
        moment = residual @ design

        # Every choice of columns at once: a column that is left out gets a row of the identity.
        width = self._width
        moments = self._chosen * moment[:width]
        normals = np.where(self._pairs, normal[:width, :width], np.eye(width))
        fits = np.linalg.solve(normals, moments[..., None])[..., 0]
        misfits = residual @ residual - np.sum(fits * moments, axis=1)
        freedom = np.maximum(len(residual) - self._sizes, 1)
        allowed = freedom >= min(SPARE, int(freedom[0]))
        level = max(variance, float(np.min((misfits / freedom)[allowed])))
        best = int(np.argmin(np.where(allowed, misfits / level + PRICE * self._sizes, np.inf)))

        unexplained = misfits[best] / freedom[best]
        scatter = max(variance, unexplained)
        used, ridge = self._choices[best], np.zeros(len(moment))
        gradient = fits[best, self._orders[:width] == 1]
        if gradient.any():
            # A gradient means a source nearby, whose higher orders are there even if too weak to
            # stand out. Each is allowed the size that it is likely to have.
            higher = self._orders > 1
            used = used | higher
            likely = np.mean(gradient**2) * FALL_OFF ** (2 * (self._orders - 1.0))
            ridge = higher * scatter / likely
        inverse = np.linalg.inv((normal + np.diag(ridge))[np.ix_(used, used)])[:count]
        # Noise alone keeps the unexplained share below this, but for one time in a thousand or so.
        drifted = unexplained > variance * (1.1 + 4 * np.sqrt(2 / freedom[best]))
        return Offset(
            action=self._directions @ inverse @ moment[used],
            covariance=scatter * self._directions @ inverse[:, :count] @ self._directions.T,
            drift=float(np.sqrt(unexplained - variance) * self._noise.mean()) if drifted else 0.0,
        )
