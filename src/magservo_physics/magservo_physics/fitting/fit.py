"""From a recording, the board's nominal grid and the number of magnets, to a physical twin."""

from dataclasses import replace

import numpy as np

from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array, Indices
from magservo_core.errors import InputError
from magservo_core.recording import Recording
from magservo_core.rig import Rig
from magservo_physics.fitting.adjust import QUIET, Match, Samples, adjust, match
from magservo_physics.fitting.geometry import Geometry
from magservo_physics.fitting.result import SILENT, Fit
from magservo_physics.fitting.search import search

MIN_POSES = 30
MIN_CHIPS = 3
MIN_TRAVEL = 1 * MM
LEAST_SWING = 2 * DEG  # RMS
MAX_READINGS = 64_000  # poses × chips; more would add time, and no accuracy that matters
SATURATED = 0.99  # of full scale
KEPT = 99  # per cent of readings that the residual is taken over, so that spikes do not count


def fit_recording(recording: Recording, rig: Rig, rng: np.random.Generator) -> Fit:
    """Fit dipoles, the board's pose and every chip to the recording.

    Of the `rig` it reads only the board's grid and range and the number of magnets, never its
    `twin`. It needs no background, since each chip's offset takes that in.
    """
    samples, used = _samples(recording, rig, rng)
    grid = rig.board.layout()
    geometry, order = search(samples, grid, used, rig.tool.magnets, rng)
    geometry = _polish(geometry, samples)
    matched = match(geometry, samples)
    geometry, responses = _unit_gain(geometry, matched.responses)
    residual, floor = _residual_and_floor(matched, samples)

    # A chip that gave nothing keeps a free place on the grid, and a usual response and offset.
    slots = np.empty(len(grid), dtype=int)
    slots[used] = order
    slots[np.setdiff1d(np.arange(len(grid)), used)] = np.setdiff1d(np.arange(len(grid)), order)
    heard = np.linalg.norm(responses, 2, axis=(1, 2)) > SILENT
    fitted = np.isin(np.arange(len(grid)), used[heard])

    def completed(values: Array, usual: Array) -> Array:
        whole = np.array(np.broadcast_to(usual, (len(grid), *values.shape[1:])))
        whole[fitted] = values[heard]
        return whole

    spread = np.var(samples.readings, axis=1, where=samples.valid[..., None])
    return Fit(
        geometry=replace(geometry, chips=completed(geometry.chips, grid[slots])),
        responses=completed(responses, np.median(responses, axis=0)),
        offsets=completed(matched.offsets, np.median(matched.offsets, axis=0)),
        fitted=fitted,
        slots=slots,
        grid=grid,
        residual=residual,
        floor=floor,
        signal=float(np.sqrt(np.mean(spread))),
    )


def _samples(recording: Recording, rig: Rig, rng: np.random.Generator) -> tuple[Samples, Indices]:
    """The usable readings of a bounded number of poses, and the chips that they come from."""
    board = rig.board
    if recording.sensors != board.sensors:
        raise InputError(
            f"The data hold {recording.sensors} chips, but the rig's board has {board.rows} × "
            f"{board.cols}. Set board.rows and board.cols to those of the board that was recorded."
        )
    if len(recording) < MIN_POSES or np.ptp(recording.poses[:, :3], axis=0).max() < MIN_TRAVEL:
        raise InputError(
            f"Fitting the physics takes at least {MIN_POSES} poses at different places, but the "
            f"data hold {len(recording)}, or the tool stays in one place. Collect more."
        )
    chosen = recording.select(rng.permutation(len(recording))[: MAX_READINGS // board.sensors])
    readings = chosen.fields.swapaxes(0, 1)
    valid = np.all(np.abs(readings) < SATURATED * board.full_scale, axis=-1)
    repeats = np.all(np.diff(readings, axis=1) == 0, axis=-1)
    changing = repeats.mean(axis=1) < 1 / 2
    used = np.flatnonzero(changing & (valid.mean(axis=1) > 1 / 3))
    if len(used) < MIN_CHIPS:
        raise InputError(
            f"Fitting the physics takes at least {MIN_CHIPS} working chips, but only {len(used)} "
            "give changing readings within board.full_scale. Check that the fields are in tesla, "
            "and the board with `magservo doctor`."
        )
    readings = np.where(valid[..., None], readings, 0)
    return Samples(chosen.poses, readings[used], valid[used]), used


def _polish(rough: Geometry, samples: Samples) -> Geometry:
    """The best geometry near a rough one.

    Along an axis that is all the tool turned about, a shift of the magnets looks like a shift of
    the board, and errors in the poses would decide between them. There the magnets are put at the
    tool point, unless the data clearly say otherwise.
    """
    turns = poses.orientation(samples.tools).as_matrix()
    swings = (turns - turns.mean(axis=0)).reshape(-1, 3)
    powers, directions = np.linalg.eigh(swings.T @ swings / len(turns))
    unswung = directions.T[powers < LEAST_SWING**2]

    def polished(geometry: Geometry, pinned: Array | None) -> Geometry:
        for free_chips in (False, True, True):  # each pass weighs the readings afresh
            geometry = adjust(geometry, samples, 20, free_chips, pinned)
        return geometry

    free = polished(rough, None)
    if len(unswung) == 0:
        return free
    held = polished(rough, unswung)
    return free if match(free, samples).misfit < 0.9 * match(held, samples).misfit else held


def _unit_gain(geometry: Geometry, responses: Array) -> tuple[Geometry, Array]:
    """Only gain × moment shows in the data, so take the usual chip to read true."""
    gain = np.median(np.linalg.norm(responses, axis=(1, 2))) / np.sqrt(3)
    gain = np.copysign(gain, np.median(np.trace(responses, axis1=1, axis2=2)))
    magnets = geometry.magnets * np.repeat([1, gain], 3)
    return replace(geometry, magnets=magnets), responses / gain


def _residual_and_floor(matched: Match, samples: Samples) -> tuple[float, Array]:
    """The RMS residual, and the part of it on each axis that is white noise."""
    sizes = np.linalg.norm(matched.residuals, axis=-1)
    kept = samples.valid & (sizes <= np.percentile(sizes[samples.valid], KEPT))
    per_axis = np.maximum(np.sqrt(np.mean(matched.residuals[kept] ** 2, axis=0)), QUIET)

    # What a model misses is alike in nearby chips, so it fills only the larger singular values of
    # the poses × channels table. White noise fills the smallest, too, to σ (√rows − √columns).
    rows = np.argsort(-kept.sum(axis=0), kind="stable")[: 3 * kept.shape[1] // 4]  # the most whole
    table = (matched.residuals * kept[..., None] / per_axis)[:, rows].swapaxes(0, 1)
    table = table.reshape(len(rows), -1)[:, : len(rows) // 3]
    smallest = np.percentile(np.linalg.svd(table, compute_uv=False), 5)  # bar a stuck channel
    share = min(1.0, smallest / (np.sqrt(table.shape[0]) - np.sqrt(table.shape[1])))
    return float(np.sqrt(np.mean(per_axis**2))), np.maximum(share * per_axis, QUIET)
