"""Least squares under linear bounds, and the fine step that is an instance of it."""

import daqp
import numpy as np

from magservo_core.arrays import Array


def bounded_least_squares(
    design: Array, wanted: Array, rows: Array, lowest: Array, highest: Array
) -> Array | None:
    """Minimise ‖design·x − wanted‖ with lowest ≤ rows·x ≤ highest. None if that fails."""
    design = design.astype(float)
    hessian, gradient = design.T @ design, -design.T @ wanted
    if not (np.isfinite(hessian).all() and np.isfinite(gradient).all()):
        return None
    sense = np.zeros(len(rows), dtype=np.intc)
    rows = np.ascontiguousarray(rows)
    solution, _, flag, _ = daqp.solve(hessian, gradient, rows, highest, lowest, sense)
    return np.asarray(solution) if flag > 0 else None


def fine_step(
    jacobian: Array, error: Array, directions: Array, limit: Array, damping: float
) -> Array | None:
    """Eq. 22: minimise ‖e + J u‖² + λ²‖u‖² with |u| ≤ limit, over the usable directions."""
    count = directions.shape[1]
    design = np.vstack([jacobian @ directions, damping * np.eye(count)])
    wanted = np.concatenate([-error, np.zeros(count)])
    solution = bounded_least_squares(design, wanted, directions, -limit, limit)
    return None if solution is None else directions @ solution
