import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

from magservo_model.actions import ACTION_SCALE, to_action, to_increment
from magservo_model.ambient import ambient_shapes
from magservo_model.training.stages import torch_networks
from magservo_physics.bounds import field_slope
from magservo_physics.magnets import dipole_field


@pytest.fixture
def latent(twin_model, twin_world):
    return twin_model.encode_frame(twin_world.frames(1)[0])


def test_numpy_and_torch_run_the_same_networks(twin_model):
    ours = twin_model.networks
    theirs = torch_networks({name: torch.tensor(w) for name, w in twin_model.weights.items()})
    rng = np.random.default_rng(0)
    inputs, latents, actions = (rng.normal(size=(2, 5, n)).astype("f4") / 2 for n in (64, 32, 6))
    for verb, arguments in {
        "encode": [inputs],
        "decode": [latents],
        "jacobian": [latents],
        "chart": [latents],
        "advance": [latents, actions],
    }.items():
        expected = getattr(theirs, verb)(*map(torch.tensor, arguments)).numpy()
        np.testing.assert_allclose(getattr(ours, verb)(*arguments), expected, atol=2e-4)


def test_the_action_jacobian_at_zero_is_the_networks_own(twin_model, latent):
    """Eq. 20, against finite differences of the RK4 step."""
    ahead, behind = (twin_model.networks.advance(latent, s * np.eye(6)) for s in (0.01, -0.01))
    np.testing.assert_allclose((ahead - behind).T / 0.02, twin_model.jacobian(latent), atol=1e-4)


def test_one_rk4_step_matches_a_fine_integration(twin_model, latent):
    action = np.array([1.0, -0.5, 0.5, 0.5, 0, -0.5])
    flow = solve_ivp(lambda _, z: twin_model.jacobian(z) @ action, (0, 1), latent, rtol=1e-6)
    euler_error = np.linalg.norm(latent + twin_model.jacobian(latent) @ action - flow.y[:, -1])
    error = np.linalg.norm(twin_model.networks.advance(latent, action) - flow.y[:, -1])
    assert error < euler_error / 50


def test_the_decoders_slope_is_the_true_one(twin_model, twin_world, latent):
    slope = twin_model.linearise(latent, twin_model.jacobian(latent))[1]
    truth = field_slope(twin_world.scene, twin_world.true_pose) * ACTION_SCALE
    assert np.linalg.norm(slope - truth) < 0.03 * np.linalg.norm(truth)


@given(st.lists(st.floats(-3, 3), min_size=6, max_size=6).map(np.array))
def test_an_action_is_the_twist_of_its_increment(action):
    shift, turn = np.split(action * ACTION_SCALE, 2)
    twist = np.zeros((4, 4))
    twist[:3, :3], twist[:3, 3] = np.cross(np.eye(3), turn), shift
    screw = expm(twist)
    increment = np.concatenate([screw[:3, 3], Rotation.from_matrix(screw[:3, :3]).as_rotvec()])
    np.testing.assert_allclose(to_increment(action), increment, atol=1e-5)
    np.testing.assert_allclose(to_action(increment), action, atol=1e-3)


def test_ambient_shapes_span_a_distant_magnets_field(twin_rig):
    layout = twin_rig.board.layout()
    shapes = ambient_shapes(layout, order=2)
    assert [order.shape[1] for order in shapes] == [3, 5, 7]
    field = dipole_field(layout - [0.7, 0.4, 0.5], np.array([1.0, -2.0, 0.5])).ravel()
    basis = np.hstack(shapes)
    assert np.linalg.norm(field - basis @ (basis.T @ field)) < 0.01 * np.linalg.norm(field)
