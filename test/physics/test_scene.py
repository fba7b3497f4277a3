from dataclasses import replace

import magpylib
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from magservo_core import poses
from magservo_core.arrays import DEG, MM
from magservo_core.rig import Magnet
from magservo_physics.bounds import field_slope, reach_bound
from magservo_physics.magnets import cylinder_field, dipole_field
from magservo_physics.scene import Scene


@pytest.fixture
def ideal(twin_rig):
    """Perfect chips in no ambient field."""
    twin = twin_rig.twin.replace(gain_error=0, offset_error=0, misalignment=0, ambient=(0, 0, 0))
    return Scene.from_rig(twin_rig.replace(twin=twin))


def test_the_twin_carries_two_n38_cylinders_120_degrees_apart(ideal):
    cylinders = magpylib.Collection(
        *(
            magpylib.magnet.Cylinder(
                polarization=(0, 0, 1.24),
                dimension=(0.01, 0.01),
                position=(side * 0.02, 0, 0.1),
                orientation=Rotation.from_euler("y", side * 60, degrees=True),
            )
            for side in (1, -1)
        )
    )
    expected = cylinders.getB(ideal.positions)
    np.testing.assert_allclose(ideal.reading(ideal.level), expected, atol=1e-10)


def test_a_dipole_on_its_axis_follows_the_textbook_formula():
    field = dipole_field(np.array([0, 0, 0.1]), np.array([0, 0, 2.0]))
    np.testing.assert_allclose(field, [0, 0, 2e-7 * 2.0 / 0.1**3], rtol=1e-6)


def test_a_distant_cylinder_is_a_dipole():
    offsets, moment = np.array([[0.3, -0.2, 0.1], [0.1, 0.2, 0.4]]), np.array([0.2, 0.4, 0.8])
    near, far = cylinder_field(offsets, moment, 0.01, 0.01), dipole_field(offsets, moment)
    np.testing.assert_allclose(near, far, atol=1e-3 * np.abs(far).max())


def test_a_wrist_magnet_tilts_with_the_tool_but_does_not_spin(ideal):
    magnet = Magnet(position=(0.03, 0, -0.13), moment=(0, 0, 1), mount="wrist")
    scene = replace(ideal, magnets=(magnet,))
    turns = np.array([[0, 0, 0, 0, 0, 0], [0, 0, 0, 0.3, 0, 0], [0, 0, 0, 0, 0, 0.3]])
    level, tilted, spun = scene.reading(poses.compose(scene.level, turns))
    np.testing.assert_allclose(spun, level, atol=1e-15)
    assert np.abs(tilted - level).max() > 1e-6


def test_the_bound_is_what_weighted_least_squares_achieves(twin_rig, twin_world):
    scene, twin = twin_world.scene, twin_rig.twin.replace(scatter=(0, 0), grid=(0, 0))
    noise = np.tile(twin.noise, 16)
    solve = np.linalg.pinv(field_slope(scene, scene.level) / noise[:, None])
    differences = (twin_world.frames(2000) - twin_world.frames(2000)).reshape(2000, -1)
    errors = poses.magnitude((differences / noise) @ solve.T)
    bound = reach_bound(scene, twin, scene.level, taught=1, averaged=1)
    np.testing.assert_allclose(np.sqrt(np.mean(errors**2, axis=0)), bound, rtol=0.05)
    np.testing.assert_allclose(bound / np.sqrt(2), [0.21 * MM, 0.35 * DEG], rtol=0.1)
