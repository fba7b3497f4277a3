"""The paper's controller (its Section III-B): one frame at a time, on the plain latent error."""

from dataclasses import replace
from itertools import chain

import numpy as np

from magservo_control.planning.bounded import fine_step
from magservo_control.planning.cem import plan_by_sampling
from magservo_control.planning.problem import Problem
from magservo_control.planning.selection import is_reliable, recoveries, within_hysteresis
from magservo_control.policies.base import Decision, Run, Sample
from magservo_control.step import Mode
from magservo_core.arrays import Array, Mask, finite_chips
from magservo_core.readout import describe_move
from magservo_model.actions import to_action, to_increment

CONVERGED = 1.0
"""The convergence criterion: the latent error is below this many times its own noise."""
HOVERING = 2.0
"""This near, fine control is only waiting for a lucky frame, which is no lack of progress."""


class PaperPolicy:
    """It masks only chips that give no number, as the paper does not use masks at run time."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._waypoint = 0
        self._fine = False
        self._since_arrival = 0
        self._plan = np.zeros((run.settings.horizon, 6))
        self._previous: Array = np.zeros(6)
        self._noise: dict[int, float] = {}

    def decide(self, sample: Sample) -> Decision:
        run, settings = self._run, self._run.settings
        mask = finite_chips(sample.field)
        latent, reference, mask = self._encode(sample.field, mask)
        distance = float(np.linalg.norm(latent - reference)) / self._latent_noise(mask)
        self._since_arrival += bool(distance < CONVERGED or self._since_arrival)
        arrived = self._since_arrival > 0 or (self._fine and distance < HOVERING)
        at_end = self._waypoint == run.last
        leaving = self._since_arrival > (
            settings.waypoint_frames if run.last else settings.refine_frames
        )
        if leaving and not at_end:
            self._waypoint, self._since_arrival = self._waypoint + 1, 0
            latent, reference, mask = self._encode(sample.field, finite_chips(sample.field))

        jacobian = run.model.jacobian(latent)
        inverse = run.model.directions @ np.linalg.pinv(
            np.nan_to_num(jacobian) @ run.model.directions
        )
        error = to_increment(inverse @ (reference - latent))
        decision = Decision(self._waypoint, "hold", error, mask, arrived=arrived)
        if leaving and at_end and not run.hold:
            verdict = f"reached: the latent error has converged, at about {describe_move(error)}"
            return replace(decision, verdict=verdict, reached=True)
        mode, increment = self._choose(latent, jacobian, reference, mask)
        if increment is None:
            self._previous = np.zeros(6)
            return replace(decision, blocked=True)
        self._previous = to_action(increment)
        return replace(decision, mode=mode, increment=increment)

    def _choose(
        self, latent: Array, jacobian: Array, reference: Array, mask: Mask
    ) -> tuple[Mode, Array | None]:
        """Fine if allowed and admissible; else coarse on the same frame; else a recovery."""
        run, model, settings = self._run, self._run.model, self._run.settings
        error = float(np.linalg.norm(latent - reference))

        def improves(action: Array) -> bool:
            predicted = model.networks.advance(latent, action, jacobian)
            return bool(np.linalg.norm(predicted - reference) < error)

        problem = Problem(model, settings, latent, reference[None], self._previous)
        near = within_hysteresis(self._fine, error, model.thresholds.enter, model.thresholds.exit)
        self._fine = settings.modes == "fine" or (
            settings.modes == "both" and near and is_reliable(model, jacobian)
        )
        if self._fine:
            damping = settings.damping * model.thresholds.sigma_floor
            action = fine_step(
                jacobian, latent - reference, model.directions, problem.limit, damping
            )
            scaled = None if action is None else settings.gain * action
            increment = run.validator.first([scaled], improves)
            if increment is not None or settings.modes == "fine":
                return "fine", increment
            self._fine = False

        ahead = [self._encode_target(self._waypoint + h, mask) for h in range(settings.horizon)]
        problem = replace(problem, references=np.stack(ahead))
        elites = plan_by_sampling(problem, np.vstack([self._plan[1:], self._plan[-1:]]), run.rng)
        self._plan = elites[0]
        if (increment := run.validator.first(elites[:1, 0], improves)) is not None:
            return "coarse", increment
        lesser = chain(elites[1:, 0], recoveries(elites[0, 0]))
        return "recovery", run.validator.first(lesser, improves)

    def _encode(self, field: Array, mask: Mask) -> tuple[Array, Array, Mask]:
        """The frame and the active target, encoded from the chips that both have."""
        mask = mask & finite_chips(self._run.references.frames(self._waypoint)).any(axis=0)
        return self._run.model.encode(field, mask), self._encode_target(self._waypoint, mask), mask

    def _encode_target(self, index: int, mask: Mask) -> Array:
        return self._run.model.encode(self._run.references[index].field, mask)

    def _latent_noise(self, mask: Mask) -> float:
        """RMS distance between a frame's latent and its target's, with the tool just there."""
        if self._waypoint not in self._noise:
            run = self._run
            target = run.references[self._waypoint]
            shake = run.references.noise * run.rng.standard_normal((64, *target.field.shape))
            latents = run.model.encode(target.field + shake, np.tile(mask, (64, 1)))
            spread = np.sqrt(latents.var(axis=0).sum() * (1 + 1 / target.frames))
            self._noise = {self._waypoint: float(spread)}
        return self._noise[self._waypoint]
