"""Each loss against its equation, worked by hand or in plain NumPy."""

import numpy as np
import pytest
import torch

from magservo_model.training import losses

RNG = np.random.default_rng(0)


def tensor(values):
    return torch.tensor(np.array(values), dtype=torch.float32)


def test_reconstruction_is_quadratic_near_and_linear_far():
    delta = losses.HUBER_DELTA
    loss = losses.reconstruction(tensor([[delta / 2, 1.0]]), tensor([[0, 0]]), tensor([[1, 1]]))
    assert loss.item() == pytest.approx((delta**2 / 8 + delta * (1 - delta / 2)) / 2)


def test_reconstruction_ignores_what_was_never_measured():
    assert losses.reconstruction(tensor([[0, 9]]), tensor([[0, 0]]), tensor([[1, 0]])).item() == 0


@pytest.mark.parametrize("shape", [(5, 32), (3, 5, 32)], ids=["forward", "rollout"])
def test_prediction_divides_by_batch_horizon_and_latent_size(shape):
    predicted, encoded = RNG.normal(size=(2, *shape))
    expected = np.sum((predicted - encoded) ** 2) / np.prod(shape)
    assert losses.prediction(tensor(predicted), tensor(encoded)).item() == pytest.approx(
        expected, 1e-5
    )


def test_inverse_consistency_maps_the_residual_to_action_space():
    jacobians, changes, actions = (RNG.normal(size=s) for s in [(4, 32, 6), (4, 32), (4, 6)])
    jacobians *= 0.01  # weak enough for the damping to matter
    damping = losses.INVERSE_DAMPING**2 * np.eye(6)
    total = sum(
        np.sum((np.linalg.inv(j.T @ j + damping) @ j.T @ (dz - j @ u)) ** 2)
        for j, dz, u in zip(jacobians, changes, actions, strict=True)
    )
    loss = losses.inverse_consistency(tensor(jacobians), tensor(changes), tensor(actions))
    assert loss.item() == pytest.approx(total / (6 * 4), rel=1e-4)


def test_rosetta_scales_each_coordinate_and_bounds_the_scale_below():
    loss = losses.rosetta(tensor([[3, 1e-6]]), tensor([[1, 0]]), tensor([4, 0]))
    assert loss.item() == pytest.approx((0.5**2 + 1) / 2)
