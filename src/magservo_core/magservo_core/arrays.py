"""Array types and the units that people read."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from magservo_core.errors import InputError

Array = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Indices = NDArray[np.integer[Any]]

MM = 1e-3
DEG = math.pi / 180
MICROTESLA = 1e-6


def finite_chips(field: Array) -> Mask:
    """True for each chip of (…, sensors, 3) whose three values are numbers."""
    return np.asarray(np.isfinite(field).all(axis=-1))


def as_array(value: ArrayLike, shape: tuple[int | None, ...], name: str) -> Array:
    """Return `value` as floats of the given shape, in which None stands for any length."""
    wanted = "(" + ", ".join("n" if size is None else str(size) for size in shape) + ")"
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers of shape {wanted}: {error}") from error
    if array.ndim != len(shape) or any(
        size not in (None, actual) for size, actual in zip(shape, array.shape, strict=True)
    ):
        raise InputError(f"{name} must have shape {wanted}, but has shape {array.shape}.")
    return array
