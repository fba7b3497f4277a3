"""The reasons to give a run up that no single frame shows."""

import numpy as np

from magservo_control.policies.base import Decision, Sample
from magservo_control.settings import ServoSettings
from magservo_core.arrays import Array
from magservo_core.readout import describe_move
from magservo_model.actions import ACTION_SCALE, to_action

CLEAR_MOVE = 0.1
BLIND_TRAVEL = 0.8
"""In normalised actions: the field must answer steps over 1 mm before they add up to 8 mm."""
LEAST_RESPONSE = 0.3


class Watchdog:
    """Each check returns why the run must end, or an empty string."""

    def __init__(self, settings: ServoSettings) -> None:
        self._settings = settings
        self._last: Sample | None = None
        self._blind = 0.0
        self._waypoint = -1
        self._frames = self._stalled = 0
        self._best = np.inf

    def check_response(self, sample: Sample, noise: Array) -> str:
        """Does the field change with the arm's moves as the model says that it should?"""
        last, self._last = self._last, sample
        action = to_action(sample.moved)
        if last is None or np.linalg.norm(action) < CLEAR_MOVE:
            return ""
        rows = np.repeat(sample.mask & last.mask, 3)
        expected = (0.5 * (sample.slope + last.slope) @ action / noise.ravel())[rows]
        seen = ((sample.field - last.field) / noise).ravel()[rows]
        size = np.linalg.norm(expected)
        answered = seen @ expected > LEAST_RESPONSE * size**2
        if size > 10:  # else the noise could hide the answer
            self._blind = 0.0 if answered else self._blind + float(np.linalg.norm(action))
        if self._blind < BLIND_TRAVEL:
            return ""
        return (
            "The field does not follow the arm's moves: the frames are stale, the tool frame is "
            "not the model's, or the magnets are not on the tool. Check with `magservo doctor`."
        )

    def check_progress(self, decision: Decision, endless: bool) -> str:
        """Is the tool getting nearer, and within its budget? Holding a target has no budget."""
        settings = self._settings
        distance = float(np.linalg.norm(decision.error / ACTION_SCALE))
        if decision.waypoint != self._waypoint or (endless and decision.arrived):
            self._waypoint, self._frames, self._best = decision.waypoint, 0, np.inf
        self._frames += 1
        self._stalled += 1
        if decision.arrived:
            self._best, self._stalled = np.inf, 0
        elif distance < self._best - min(0.05 * distance, 0.05):
            self._best, self._stalled = distance, 0
        left = f"{describe_move(decision.error)} from the target"
        if self._stalled >= settings.patience and decision.blocked:
            return f"No progress, {left}: no admissible move leads nearer. Is it in the workspace?"
        if self._stalled >= settings.patience:
            return (
                f"No progress for {settings.patience} frames, {left}. Check that the arm moves, "
                "and take a new background or teach the target again."
            )
        if self._frames >= settings.max_frames + settings.refine_frames:
            return (
                f"The step budget is spent, {left}. Check that the board is still, or raise "
                "servo.max_frames."
            )
        return ""
