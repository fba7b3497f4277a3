"""The fields of magnets."""

import math

import numpy as np
from scipy.constants import mu_0

from magservo_core.arrays import Array
from magservo_core.rig import Magnet


def dipole_field(offsets: Array, moment: Array) -> Array:
    """B = µ₀/4π (3 (m·r̂) r̂ − m) / r³, in tesla, at `offsets` (…, 3) from the dipole."""
    squared = np.sum(offsets**2, axis=-1, keepdims=True)
    along = np.sum(offsets * moment, axis=-1, keepdims=True)
    return mu_0 / (4 * math.pi) * (3 * along * offsets / squared - moment) / squared**1.5


def cylinder_field(offsets: Array, moment: Array, diameter: float, height: float) -> Array:
    """The exact field of an axially magnetised cylinder, at `offsets` (…, 3) outside it."""
    # Imported here because magpylib loads matplotlib, which takes most of a second.
    from magpylib.core import magnet_cylinder_axial_Bfield

    strength = np.linalg.norm(moment, axis=-1, keepdims=True)
    axis = moment / strength
    along = np.sum(offsets * axis, axis=-1, keepdims=True)
    across = offsets - along * axis
    distance = np.linalg.norm(across, axis=-1, keepdims=True)
    radius = diameter / 2
    components = magnet_cylinder_axial_Bfield(
        np.full(along.size, height / diameter), distance.ravel() / radius, along.ravel() / radius
    )
    radial, _, axial = np.reshape(components, (3, *along.shape))
    polarisation = mu_0 * strength / (math.pi * radius**2 * height)
    return polarisation * (radial * across / np.maximum(distance, 1e-12) + axial * axis)


def magnet_field(magnet: Magnet, offsets: Array, moment: Array) -> Array:
    """The field of `magnet` once it has been turned so that its moment is `moment`."""
    if magnet.size is None:
        return dipole_field(offsets, moment)
    return cylinder_field(offsets, moment, *magnet.size)
