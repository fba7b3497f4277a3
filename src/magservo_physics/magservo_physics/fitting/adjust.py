"""Adjusting a geometry to readings, from a start that is roughly right.

For a given geometry, each chip's response and offset follow by linear regression. They are
projected out (variable projection), so a chip that is turned or flipped does not mislead the rest.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from magservo_core import poses
from magservo_core.arrays import MICROTESLA, MM, Array, Indices, Mask
from magservo_physics.fitting.geometry import Geometry, cross_matrix
from magservo_physics.fitting.solver import Quadratic, levenberg_marquardt

# Loose expectations, as standard deviations. They settle only what the data leave open, such as
# a magnet's place along an axis that the tool never turned about.
MAGNET_SPREAD = np.repeat([0.1, 10.0], 3)  # metres from the tool point; A m²
CHIP_SPREAD = 1 * MM
PINNED_SPREAD = 0.01 * MM
QUIET = 0.01 * MICROTESLA  # no chip is taken to be quieter than this
OUTLIER = 4.0  # a residual this many times its chip's usual one gets half the weight


@dataclass(frozen=True, eq=False)
class Samples:
    """Poses and readings, arranged chip by chip."""

    tools: Array
    """(n, 7)"""
    readings: Array
    """(chips, n, 3) Tesla; zero where not valid."""
    valid: Mask
    """(chips, n)"""

    def thin(self, count: int, rng: np.random.Generator) -> "Samples":
        """At most `count` of the poses."""
        rows = rng.permutation(len(self.tools))[:count]
        return Samples(self.tools[rows], self.readings[:, rows], self.valid[:, rows])


@dataclass(frozen=True, eq=False)
class Match:
    """How well a geometry accounts for samples, once each chip's response has been regressed."""

    responses: Array
    """(chips, 3, 3)"""
    offsets: Array
    """(chips, 3) Tesla."""
    residuals: Array
    """(chips, n, 3) Reading less prediction; zero where not valid."""
    scales: Array
    """(chips,) Each chip's usual residual on one axis."""
    weights: Array
    """(chips, n) Inverse variances, lowered for outliers."""

    @property
    def misfit(self) -> float:
        """The geometric mean of `scales`, which a few bad chips hardly move."""
        return float(np.exp(np.mean(np.log(self.scales))))


def match(geometry: Geometry, samples: Samples) -> Match:
    """Regress each chip's readings on the field at its place, by reweighted least squares."""
    design = _design(geometry.field(samples.tools))
    weights = samples.valid.astype(float)
    for _ in range(3):
        gains = _regressor(design, weights) @ samples.readings
        residuals = (samples.readings - design @ gains) * samples.valid[..., None]
        squared = np.mean(residuals**2, axis=-1)
        usual = np.ma.median(np.ma.array(squared, mask=~samples.valid), axis=1).filled(0)
        variances = usual[:, None] + QUIET**2
        weights = samples.valid / (variances + squared / OUTLIER**2)
    responses = gains[:, :3].swapaxes(1, 2)
    return Match(responses, MICROTESLA * gains[:, 3], residuals, np.sqrt(variances[:, 0]), weights)


def adjust(
    geometry: Geometry,
    samples: Samples,
    iterations: int,
    free_chips: bool,
    pinned: Array | None = None,
) -> Geometry:
    """Move the board, the magnets and, if `free_chips`, each chip, to explain the samples.

    Along each row of `pinned`, a tool direction, the magnets' middle is held at the tool point.
    """
    weights = match(geometry, samples).weights
    count = len(geometry.magnets)
    shared = 6 + 6 * count
    spread = np.concatenate([np.ones(6), np.tile(MAGNET_SPREAD, count)])
    if free_chips:
        spread = np.append(spread, np.full(geometry.chips.size, CHIP_SPREAD))
    stiffness = np.diag(spread**-2)
    if pinned is not None:
        middle = np.tile(np.pad(pinned, ((0, 0), (0, 3))), count) / PINNED_SPREAD
        stiffness[6:shared, 6:shared] += middle.T @ middle

    def expand(state: Geometry) -> Quadratic:
        cost, gradient, hessian = _expand(state, samples, weights, free_chips)
        parts = [np.zeros(6), state.magnets.ravel(), (state.chips - geometry.chips).ravel()]
        strayed = np.concatenate(parts)[: len(spread)]
        pull = stiffness @ strayed
        return Quadratic(cost + strayed @ pull, gradient + pull, hessian + stiffness)

    def shift(state: Geometry, step: Array) -> Geometry:
        return Geometry(
            board_pose=poses.compose(state.board_pose, step[:6]),
            magnets=state.magnets + step[6:shared].reshape(-1, 6),
            chips=state.chips + step[shared:].reshape(-1, 3) if free_chips else state.chips,
        )

    return levenberg_marquardt(expand, shift, geometry, iterations)[0]


def best_slots(geometry: Geometry, samples: Samples, grid: Array) -> Indices:
    """For each chip, the place on the `grid` whose field accounts best for its readings."""
    designs = _design(replace(geometry, chips=grid).field(samples.tools))
    misfits = []
    for readings, valid in zip(samples.readings, samples.valid, strict=True):
        seen, design = readings[valid], designs[:, valid]
        residuals = seen - design @ (_regressor(design, np.ones(design.shape[:2])) @ seen)
        misfits.append(np.log(np.median(np.sum(residuals**2, axis=-1), axis=1) + QUIET**2))
    # A chip leaves its present place only for a clearly better one.
    present = np.linalg.norm(geometry.chips[:, None] - grid, axis=-1).argmin(axis=1)
    costs = np.array(misfits) - np.log(2) * np.eye(len(grid))[present]
    return linear_sum_assignment(costs)[1]


def _expand(geometry: Geometry, samples: Samples, weights: Array, free_chips: bool) -> Quadratic:
    """The weighted residual over the board's increment, the magnets, then the chips' places."""
    slopes = geometry.slopes(samples.tools)
    design = _design(slopes.field)
    regressor = _regressor(design, weights)
    gains = regressor @ samples.readings
    count, rows = weights.shape

    # Turning the board also turns the chips' axes, but their responses absorb that.
    columns = [
        slopes.by_chip,
        -slopes.by_chip @ cross_matrix(geometry.chips)[:, None],
        slopes.by_magnets,
        *([slopes.by_chip] if free_chips else []),
    ]
    jacobian = gains[:, None, :3].swapaxes(2, 3) @ np.concatenate(columns, axis=-1)
    jacobian = jacobian.reshape(count, rows, -1)
    root = np.sqrt(weights)[..., None]
    jacobian = (root * (jacobian - design @ (regressor @ jacobian))).reshape(count, 3 * rows, -1)
    residual = (root * (design @ gains - samples.readings)).reshape(count, -1, 1)

    shared = 6 + geometry.magnets.size
    own = np.arange(count * 3 * free_chips).reshape(count, -1)
    unknowns = np.hstack([np.tile(np.arange(shared), (count, 1)), shared + own])
    gradient, hessian = np.zeros(shared + own.size), np.zeros((shared + own.size,) * 2)
    transposed = jacobian.swapaxes(1, 2)
    np.add.at(gradient, unknowns, (transposed @ residual)[..., 0])
    np.add.at(hessian, (unknowns[:, :, None], unknowns[:, None, :]), transposed @ jacobian)
    return Quadratic(float(np.sum(residual**2)), gradient, hessian)


def _design(field: Array) -> Array:
    """The field with a constant beside it, of a like size, for the offset."""
    return np.concatenate([field, np.full_like(field[..., :1], MICROTESLA)], axis=-1)


def _regressor(design: Array, weights: Array) -> Array:
    """(chips, 4, n) The weighted pseudo-inverse of each chip's design."""
    weighted = design.swapaxes(1, 2) * weights[:, None]
    return np.linalg.pinv(weighted @ design, hermitian=True) @ weighted
