"""Giving up on a run that is getting nowhere."""

import numpy as np

from magservo_control.policies.base import Decision
from magservo_control.settings import ServoSettings
from magservo_core.readout import describe_move
from magservo_model.actions import ACTION_SCALE


class Watchdog:
    """Counts the frames spent on each target, and those since the tool last got nearer."""

    def __init__(self, settings: ServoSettings) -> None:
        self._settings = settings
        self._waypoint = -1
        self._frames = self._stalled = 0
        self._best = np.inf

    def check(self, decision: Decision, endless: bool) -> str:
        """Why the run must end, or an empty string. Holding a target has no budget."""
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
