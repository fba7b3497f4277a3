"""The shapes that a distant source's field can take on a flat board."""

import numpy as np

from magservo_core.arrays import Array


def ambient_shapes(layout: Array, order: int) -> list[Array]:
    """Orthonormal columns, (3 × sensors, n), for a uniform field, its gradient and so on.

    A source-free field is the gradient of a potential. In the board's plane that leaves 3 uniform,
    5 first-order and 7 second-order shapes. Each order is orthogonal to those below it, and shapes
    that this layout cannot show (all but the uniform ones, if it is zeros) are left out.
    """
    x, y = (layout[:, :2] / (np.abs(layout).max() or 1.0)).T
    zero = np.zeros_like(x)
    shapes: list[Array] = []
    for degree in range(order + 1):
        columns = [[zero, zero, x**i * y ** (degree - i)] for i in range(degree + 1)]
        for i in range(degree + 2):
            j = degree + 1 - i
            columns.append([i * x ** max(i - 1, 0) * y**j, j * x**i * y ** max(j - 1, 0), zero])
        matrix = np.array(columns).transpose(2, 1, 0).reshape(3 * len(x), -1)
        for lower in shapes:
            matrix = matrix - lower @ (lower.T @ matrix)
        basis, strengths, _ = np.linalg.svd(matrix, full_matrices=False)
        if strengths[0] > 1e-6:
            shapes.append(basis[:, strengths > 1e-6])
    return shapes
