"""Simulated rigs other than the twin, to show that nothing is tuned to one geometry."""

import numpy as np
from scipy.spatial.transform import Rotation

from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array
from magservo_core.rig import Chip, Iron, Magnet, Rig, load_rig
from magservo_physics.scene import Scene

POINTING_DOWN = Rotation.from_euler("y", 180 * DEG)


def random_rig(rng: np.random.Generator, magnets: int = 2) -> Rig:
    """The twin's chips, arm and size of workspace, with everything else drawn afresh.

    That is the pitch, the board's place and heading, each chip's errors, the working height, the
    fixture, and where the tool frame sits in the fixture and how it is turned.
    """
    twin = load_rig()
    assert twin.twin is not None
    assert twin.workspace is not None
    place = rng.uniform([0.27, -0.08, 0.08], [0.35, 0.08, 0.16])
    board = poses.make_pose(place, Rotation.from_euler("z", rng.uniform(-180, 180) * DEG))
    fixture = place + rng.uniform([-5, -5, 95], [5, 5, 105]) * MM
    tool = poses.make_pose(
        fixture + rng.uniform([-8, -8, 0], [8, 8, 15]) * MM,
        POINTING_DOWN * Rotation.from_euler("xyz", rng.uniform(-1, 1, 3) * [10, 10, 90] * DEG),
    )
    undo = poses.orientation(tool).inv()
    carried = [
        Magnet(
            position=undo.apply(fixture + centre - tool[:3]).tolist(),
            moment=undo.apply(moment).tolist(),
            size=(10 * MM, 10 * MM),
        )
        for centre, moment in zip(*_fixture(rng, magnets), strict=True)
    ]
    radius = max(float(np.linalg.norm(magnet.position)) for magnet in carried) + 10 * MM
    return twin.replace(
        name="drawn",
        board=twin.board.replace(pitch=rng.uniform(45, 70) * MM, surface=place[2]),
        tool=twin.tool.replace(magnets=magnets, radius=radius),
        workspace=twin.workspace.replace(centre=tool.tolist()),
        twin=twin.twin.replace(
            board_pose=board.tolist(), magnets=carried, seed=int(rng.integers(2**31))
        ),
    )


def one_magnet_rig() -> Rig:
    """The twin with its first magnet only, which is tilted and off the tool point."""
    rig = load_rig()
    assert rig.twin is not None
    return rig.replace(
        name="one_magnet",
        tool=rig.tool.replace(magnets=1),
        twin=rig.twin.replace(magnets=rig.twin.magnets[:1]),
    )


def unmodelled_rig(rng: np.random.Generator) -> Rig:
    """The twin, with a steel plate under one corner of the board and chips off their places."""
    rig = load_rig()
    assert rig.twin is not None
    scene = Scene.from_rig(rig)
    places = scene.positions + rng.standard_normal(scene.positions.shape) * [2, 2, 0.5] * MM
    chips = [
        Chip(position=place.tolist(), response=response.tolist(), offset=offset.tolist())
        for place, response, offset in zip(places, scene.responses, scene.offsets, strict=True)
    ]
    # A 120 mm square as 6 × 6 pieces. A thin sheet is magnetised in its plane, and about as much
    # as a disc of radius a = 60 mm, whose moment per unit of H is 16 a³ / 3.
    volume = 16 / 3 * (60 * MM) ** 3 / 36 * np.array([1, 1, 0.01])
    steps = np.linspace(-50, 50, 6)
    plate = [
        Iron(
            position=(scene.board_pose[:3] + np.array([40 + x, 25 + y, -20]) * MM).tolist(),
            volume=volume.tolist(),
        )
        for x in steps
        for y in steps
    ]
    return rig.replace(name="steel", twin=rig.twin.replace(chips=chips, iron=plate))


def _fixture(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Centres and moments of magnets that stand on a level ring and lean outwards."""
    bearings = rng.uniform(0, 360) + 360 * np.arange(count) / count + rng.uniform(-15, 15, count)
    outwards = Rotation.from_euler("z", bearings[:, None] * DEG).apply([1, 0, 0])
    leans = rng.uniform(40, 75, (count, 1)) * DEG
    strengths = rng.uniform(0.65, 0.9, (count, 1))
    ring = rng.uniform(15, 25) * MM if count > 1 else 0.0
    return ring * outwards, strengths * (np.sin(leans) * outwards + np.cos(leans) * [0, 0, 1])
