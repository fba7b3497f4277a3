import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from magservo_core import poses

motions = st.lists(st.floats(-1, 1), min_size=6, max_size=6).map(np.array)
ORIGIN = np.array([0.0, 0, 0, 0, 0, 0, 1])


def test_an_increment_is_in_the_tool_frame():
    facing_y = poses.make_pose([1, 2, 3], Rotation.from_euler("z", 90, degrees=True))
    moved = poses.compose(facing_y, np.array([0.1, 0, 0, 0, 0, 0]))
    np.testing.assert_allclose(moved[:3], [1, 2.1, 3])


@given(motions, motions)
def test_between_undoes_compose(place, increment):
    start = poses.compose(ORIGIN, place)
    end = poses.compose(start, increment)
    np.testing.assert_allclose(poses.between(start, end), increment, atol=1e-9)


@given(motions)
def test_a_pose_times_its_inverse_is_the_origin(place):
    pose = poses.compose(ORIGIN, place)
    undone = poses.multiply(poses.inverse(pose), pose)
    np.testing.assert_allclose(poses.between(ORIGIN, undone), 0, atol=1e-9)


@given(motions)
def test_shortening_keeps_the_direction_and_meets_the_limit(increment):
    limit = poses.per_axis(0.1, 0.5)
    short = poses.shorten(increment, limit)
    assert np.all(np.abs(short) <= limit + 1e-12)
    np.testing.assert_allclose(np.outer(short, increment), np.outer(increment, short), atol=1e-12)
