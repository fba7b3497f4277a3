"""Predicting a moving board, to make up for the sensor's delay and the arm's lag."""

import numpy as np

from magservo_core.arrays import Array
from magservo_core.poses import per_axis
from magservo_model.actions import ACTION_SCALE

TURN_SHARE = 0.15
"""A board is expected to turn this many degrees for each millimetre that it shifts."""
MEMORY = 1.5
"""Seconds in which an acceleration is forgotten."""
JUMP = 60.0
"""A χ² of six degrees of freedom that only a jump of the board explains."""


class BoardMotion:
    """A Kalman filter over six coordinates, in normalised actions, and their first two rates."""

    def __init__(self, jerk: float) -> None:
        self._jerk = np.diag(per_axis(1.0, TURN_SHARE) * jerk / ACTION_SCALE[0]) ** 2
        self._state = np.zeros(18)
        self._covariance = np.zeros((18, 18))
        self._time: float | None = None

    def restart(self) -> None:
        self._time = None

    def update(self, time: float, place: Array, covariance: Array) -> None:
        covariance = covariance + 1e-8 * np.eye(6)  # held directions have none
        if self._time is not None:
            span = time - self._time
            transition = np.kron(_transition(span), np.eye(6))
            effect = np.array([span**2 / 6, span / 2, 1.0])
            self._state = transition @ self._state
            self._covariance = transition @ self._covariance @ transition.T
            self._covariance += np.kron(np.outer(effect, effect) * span, self._jerk)
            innovation = place - self._state[:6]
            weight = np.linalg.inv(self._covariance[:6, :6] + covariance)
            if innovation @ weight @ innovation < JUMP:
                gain = self._covariance[:, :6] @ weight
                self._state = self._state + gain @ innovation
                shrunk = self._covariance - gain @ self._covariance[:6]
                self._covariance, self._time = (shrunk + shrunk.T) / 2, time
                return
        self._state = np.concatenate([place, np.zeros(12)])
        self._covariance = np.kron(np.diag([0.0, 0.1, 0.3]), self._jerk)
        self._covariance[:6, :6] = covariance
        self._time = time

    def predict(self, time: float) -> Array:
        assert self._time is not None
        return _transition(time - self._time)[0] @ self._state.reshape(3, 6)


def _transition(span: float) -> Array:
    return np.array([[1, span, span**2 / 2], [0, 1, span], [0, 0, np.exp(-span / MEMORY)]])
