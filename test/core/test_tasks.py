import numpy as np
import pytest

from magservo_core import poses, tasks
from magservo_core.arrays import DEG, MM
from magservo_core.rig import load_rig

WORKSPACE = load_rig().workspace
CENTRE = np.array(WORKSPACE.centre)


def millimetres(path):
    return (path[:, :3] - CENTRE[:3]) / MM


def test_the_starts_are_the_papers_twelve():
    found = {tuple(row) for row in millimetres(tasks.starts(CENTRE)).round(6)}
    assert found == {(x, y, z) for x in (-25, 25) for y in (-25, 25) for z in (-15, 0, 15)}


def test_the_spiral_has_the_papers_radii_and_height():
    path = millimetres(tasks.spiral(CENTRE))
    assert np.hypot(*path[[0, -1], :2].T) == pytest.approx([10, 45])
    assert np.ptp(path[:, 2]) == pytest.approx(24)


def test_the_raster_fills_the_papers_square_with_five_lines():
    path = millimetres(tasks.raster(CENTRE))
    assert np.ptp(path, axis=0) == pytest.approx([60, 60, 0], abs=0.1)
    assert set(path[np.abs(path[:, 0]) < 20, 1].round(6)) == {-30, -15, 0, 15, 30}


@pytest.mark.parametrize("name", tasks.PATHS)
def test_waypoints_lie_2_mm_apart_inside_the_twins_workspace(name):
    path = tasks.PATHS[name](CENTRE, tasks.SPACING)
    assert np.linalg.norm(np.diff(millimetres(path), axis=0), axis=1) == pytest.approx(2, abs=0.03)
    assert WORKSPACE.contains(path).all()


def test_filling_in_keeps_the_corners_drops_repeats_and_bounds_each_step():
    offsets = np.zeros((4, 6))
    offsets[1:, 0], offsets[3, 5] = 9 * MM, 7 * DEG
    corners = WORKSPACE.pose_at(offsets)
    path = tasks.fill_in(corners)
    assert len(path) == 1 + 5 + 4
    assert poses.between(path[[0, 5, 9]], corners[[0, 1, 3]]) == pytest.approx(0, abs=1e-12)
    assert (poses.magnitude(poses.between(path[:-1], path[1:])) <= [2 * MM, 2 * DEG]).all()
