"""Everything that can be held against a goal before the arm moves."""

from dataclasses import replace

import numpy as np

from magservo_control.goal import Goal
from magservo_control.model_check import ModelCheck
from magservo_control.references import backgrounds
from magservo_control.session import Session
from magservo_core.arrays import Array
from magservo_core.errors import InputError, RefusedError
from magservo_core.rig import Rig
from magservo_core.store import Store
from magservo_core.tool_frame import check_tool_frame
from magservo_model import Model


class Admission:
    """Turns goals into sessions. It remembers which models have passed their check moves."""

    def __init__(self, store: Store | None = None, rng: np.random.Generator | None = None) -> None:
        self._store, self._rng = store, rng
        self._checks: dict[str, ModelCheck] = {}

    def admit(
        self, goal: Goal, rig: Rig, model: Model, background: Array | None, tool_frame: Array
    ) -> Session:
        """A session for the goal, or a `RefusedError` that names what disagrees."""
        try:
            _check_model(model, rig, tool_frame)
            if goal.speed is not None:
                _check_streaming(rig)
            if goal.name:
                goal = self._look_up(goal, tool_frame)
            # A single step must be the only move, and a dry run makes none to judge by.
            unchecked = goal.single_step or rig.arm.dry_run
            check = None if unchecked else self._check(goal, rig, model, background)
            return Session(rig, model, goal, background, self._rng, check)
        except InputError as error:
            raise RefusedError(str(error)) from error

    def _look_up(self, goal: Goal, tool_frame: Array) -> Goal:
        if self._store is None:
            raise InputError(f"name: there is no store in which to find '{goal.name}'.")
        taught = self._store.taught(goal.name)
        check_tool_frame(f"The target '{goal.name}'", taught.tool_frame, tool_frame)
        return replace(goal, targets=taught.targets, name="")

    def _check(
        self, goal: Goal, rig: Rig, model: Model, background: Array | None
    ) -> ModelCheck | None:
        if model.id in self._checks and self._checks[model.id].passed:
            return None
        self._checks[model.id] = ModelCheck(rig, model, backgrounds(goal.targets, background))
        return self._checks[model.id]


def _check_model(model: Model, rig: Rig, tool_frame: Array) -> None:
    if model.info.simulated and not rig.simulated:
        raise InputError(
            "The model is marked simulated: it learned from a twin, and a real arm needs a model "
            "of its own. Run `magservo collect`, then `magservo train`."
        )
    if model.sensors != rig.board.sensors:
        raise InputError(
            f"The model has {model.sensors} sensors, but board.rows and board.cols give "
            f"{rig.board.sensors}. Correct the rig file, or train a model on this board."
        )
    if model.info.tool_frame is not None:
        check_tool_frame("The model", np.array(model.info.tool_frame), tool_frame)


def _check_streaming(rig: Rig) -> None:
    if not (rig.simulated or rig.arm.streaming):
        raise InputError(
            "Continuous mode has never run on a real arm. To try it, set arm.streaming in the "
            "rig file; otherwise leave the speed out."
        )
    least = 2 / rig.arm.stream_timeout
    if rig.board.rate < least:
        raise InputError(
            f"Continuous mode needs {least:.0f} frames a second, so that one may be lost within "
            f"arm.stream_timeout, but board.rate is {rig.board.rate:g}. Leave the speed out."
        )
