"""Finding a geometry with no first guess: the board may lie anywhere and face any way."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from magservo_core import poses
from magservo_core.arrays import MM, Array, Indices
from magservo_physics.fitting.adjust import Samples, adjust, best_slots, match
from magservo_physics.fitting.geometry import Geometry, dipole_slopes

POSES = 64  # enough to tell a good start from a bad one
STARTS = 24
AGREEING = 3  # the search ends once this many starts have found the same best fit
HEIGHTS = (-0.12, 0.07, 0.14)  # of the tool point over the board; chips may face away from it
SPLIT = 15 * MM


def search(
    samples: Samples, grid: Array, slots: Indices, magnets: int, rng: np.random.Generator
) -> tuple[Geometry, Indices]:
    """The best rough geometry, and each chip's place on the `grid`, given its listed `slots`."""
    few = samples.thin(POSES, rng)
    found: list[tuple[float, Geometry, Indices]] = []
    for start in _starts(few, grid[slots])[:STARTS]:
        geometry = adjust(start, few, 10, free_chips=False)
        geometry = replace(geometry, magnets=_split(geometry.magnets[0], magnets, rng))
        for _ in range(3):
            geometry = adjust(geometry, few, 10, free_chips=False)
            order = best_slots(geometry, few, grid)
            geometry = replace(geometry, chips=grid[order])
        found.append((match(geometry, few).misfit, geometry, order))
        least = min(misfit for misfit, _, _ in found)
        if sum(misfit < 1.05 * least for misfit, _, _ in found) >= AGREEING:
            break
    _, geometry, order = min(found, key=lambda entry: entry[0])
    return _as_listed(geometry, order, grid, slots)


def _as_listed(
    geometry: Geometry, order: Indices, grid: Array, slots: Indices
) -> tuple[Geometry, Indices]:
    """A grid looks the same turned or flipped: take the way that leaves most chips as listed."""
    options = []
    for turn in Rotation.create_group("D4"):
        gaps, image = KDTree(grid).query(turn.apply(grid))
        if np.allclose(gaps, 0):
            board = poses.multiply(geometry.board_pose, poses.make_pose(np.zeros(3), turn.inv()))
            options.append((Geometry(board, grid[image[order]], geometry.magnets), image[order]))
    return max(options, key=lambda option: np.sum(option[1] == slots))


def _starts(samples: Samples, chips: Array) -> list[Geometry]:
    """Boards all around the poses, each with one dipole at the tool point; the likeliest first."""
    middle = samples.tools[:, :3].mean(axis=0)
    boards = [
        poses.make_pose(middle - turn.apply([0, 0, height]), turn)
        for turn in Rotation.create_group("I")
        for height in HEIGHTS
    ]
    screened = [_screen(Geometry(board, chips, np.zeros((1, 6))), samples) for board in boards]
    return [geometry for _, geometry in sorted(screened, key=lambda entry: -entry[0])]


def _screen(geometry: Geometry, samples: Samples) -> tuple[float, Geometry]:
    """How much of the readings a dipole at the tool point explains, and the geometry with it."""
    places, turns = geometry.over_board(samples.tools)
    _, coupling = dipole_slopes(geometry.chips[:, None] - places, np.zeros(3))
    design = _centred((coupling @ turns).reshape(*samples.valid.shape, 9), samples)
    readings = _centred(samples.readings, samples)
    # With one response R for all chips, the readings are linear in the products Rᵢⱼ mₖ.
    products = np.linalg.lstsq(design.T @ design, design.T @ readings, rcond=None)[0]
    responses, strengths, moments = np.linalg.svd(products.T.reshape(9, 3), full_matrices=False)
    predicted = design @ np.kron(responses[:, 0].reshape(3, 3), moments[0]).T
    explained = np.sum(predicted * readings) ** 2 / np.sum(predicted**2)
    magnet = np.concatenate([np.zeros(3), strengths[0] / np.sqrt(3) * moments[0]])
    return float(explained), replace(geometry, magnets=magnet[None])


def _centred(values: Array, samples: Samples) -> Array:
    """The valid rows of `values`, less each chip's mean, which stands for its offset."""
    valid = samples.valid[..., None]
    return (values - np.mean(values, axis=1, keepdims=True, where=valid))[samples.valid]


def _split(magnet: Array, count: int, rng: np.random.Generator) -> Array:
    """Share one dipole out among `count`, scattered about it."""
    scatter = SPLIT * rng.standard_normal((count, 3))
    places = magnet[:3] + scatter - scatter.mean(axis=0)
    return np.hstack([places, np.tile(magnet[3:] / count, (count, 1))])
