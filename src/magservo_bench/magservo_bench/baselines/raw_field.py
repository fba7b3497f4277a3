"""Servoing on the raw field, with a Jacobian that a Kalman filter estimates as the tool moves."""

import numpy as np

from magservo_bench.baselines.averaging import UNIT_MOVE, Averaging
from magservo_bench.baselines.controller import Estimator
from magservo_bench.baselines.neighbours import Neighbours
from magservo_core import poses
from magservo_core.arrays import Array

NEIGHBOURS = 150


class RawField(Estimator):
    """The move is J⁺ (B* − B), where B is averaged through J · moved.

    Moves show J only along themselves, so a filter that is left to itself goes stale in the other
    directions. Here it estimates a correction to a slope regressed on the nearest recorded rows.
    """

    def __init__(self, neighbours: Neighbours, drift: float, doubt: float, memory: float) -> None:
        """`doubt` is the slope's error over a unit of motion, in units of one frame's noise, and
        `memory` the units of motion over which a correction to it fades."""
        self._neighbours = neighbours
        self._averaging = Averaging(drift)
        self._doubt, self._memory = doubt, memory
        self.reset()

    def reset(self) -> None:
        self._field: Array | None = None
        self._averaging.reset()
        self._correction = np.zeros((self._neighbours.fields[0].size, 6))
        self._covariance = self._doubt**2 * np.eye(6)  # every row of J has the same one

    def aim(self, field: Array) -> None:
        self._goal = field.ravel()

    def observe(self, field: Array, moved: Array | None) -> None:
        frame = field.ravel()
        if self._field is None or moved is None:
            self._slope = self._regress(field)
            self._field = self._last = self._regressed_at = frame
            return
        motion = moved / UNIT_MOVE
        before = self._slope
        if np.linalg.norm(self._move_for(frame - self._regressed_at) / UNIT_MOVE) > 1:
            self._slope, self._regressed_at = self._regress(field), frame
        slope = (before + self._slope) / 2
        self._correct(motion, frame - self._last - slope @ motion)
        self._last = frame

        expected = self._field + (slope + self._correction) @ motion
        expected = np.where(np.isfinite(expected), expected, frame)
        gain = self._averaging.gain(moved, self._move_for(frame - expected))
        self._field = expected + gain * (frame - expected)

    def error(self) -> Array:
        assert self._field is not None
        return self._move_for(self._goal - self._field)

    def _move_for(self, change: Array) -> Array:
        valid = np.isfinite(change)
        jacobian = (self._slope + self._correction)[valid]
        return UNIT_MOVE * np.linalg.lstsq(jacobian, change[valid], rcond=1e-3)[0]

    def _correct(self, motion: Array, unexplained: Array) -> None:
        """One Kalman step on the correction, given the change that the slope did not predict."""
        kept = np.exp(-np.linalg.norm(motion) / self._memory)
        covariance = kept**2 * self._covariance + (1 - kept**2) * self._doubt**2 * np.eye(6)
        gain = covariance @ motion / (motion @ covariance @ motion + 2)  # two frames' noise
        innovation = np.nan_to_num(unexplained - kept * self._correction @ motion)
        self._correction = kept * self._correction + np.outer(innovation, gain)
        self._covariance = covariance - np.outer(gain, motion @ covariance)

    def _regress(self, field: Array) -> Array:
        """The slope at `field` of a quadratic through the nearest rows, per unit of motion."""
        rows = self._neighbours.nearest(field, NEIGHBOURS)
        tools = self._neighbours.poses[rows]
        fields = self._neighbours.fields[rows].reshape(len(rows), -1)
        valid = np.isfinite(field.ravel())
        first, second = np.triu_indices(6)
        here = tools[0]
        for _ in range(2):  # the first round finds where among the rows `field` lies
            offsets = poses.between(here, tools) / UNIT_MOVE
            terms = np.column_stack(
                [np.ones(len(rows)), offsets, offsets[:, first] * offsets[:, second]]
            )
            fitted = np.linalg.lstsq(terms, fields, rcond=1e-6)[0]
            slope, gap = fitted[1:7].T, field.ravel() - fitted[0]
            shift = np.linalg.lstsq(slope[valid], gap[valid], rcond=1e-3)[0]
            here = poses.compose(here, UNIT_MOVE * shift)
        return slope
