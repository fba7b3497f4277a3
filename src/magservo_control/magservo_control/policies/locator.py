"""The default profile's sense of place: roughly from far away, and precisely from near by."""

import numpy as np

from magservo_control.estimation.field_filter import FieldFilter
from magservo_control.estimation.offset import Offset, OffsetSolver
from magservo_control.planning.selection import is_reliable, within_hysteresis
from magservo_control.policies.base import Run, Sample
from magservo_control.references import Reference
from magservo_core import poses
from magservo_core.arrays import MM, Array
from magservo_model.actions import ACTION_SCALE, to_action

ENTER, LEAVE = 0.8, 1.4
"""Fine control's hysteresis, in normalised actions: the slope is good for about 10 mm and 10°."""
MEASURED_TO = poses.per_axis(0.002 * MM, 1e-4) / ACTION_SCALE
OBEYED_TO = poses.per_axis(0.02 * MM, 3e-4) / ACTION_SCALE
"""How well a move is known when the arm reports it, and when it was only asked for."""


class Locator:
    """Fuses frames, and estimates the way from the tool to any target."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._solver = OffsetSolver(run.model, run.references.noise)
        self._near = False
        self.filter = FieldFilter(run.model, run.references.noise)

    def update(self, sample: Sample, moved: Array) -> None:
        doubt = (MEASURED_TO if sample.measured else OBEYED_TO) * moved.any()
        self.filter.update(sample.field, sample.mask, sample.slope, to_action(moved), doubt)

    def locate(self, sample: Sample, target: Reference, fused: bool = True) -> Offset | Array:
        """A precise `Offset` if the target is near, or else a rough action towards it."""
        if self._near:
            offset = self._solve(sample, target, fused)
            self._near = within_hysteresis(True, float(np.linalg.norm(offset.action)), ENTER, LEAVE)
            # Far from the target the linear fit may come out small by chance; the latent cannot.
            apart = np.linalg.norm(sample.latent - target.latent)
            if self._near and apart < 2 * LEAVE * np.linalg.norm(sample.jacobian):
                return offset
        rough = to_action(self._run.model.bearing(sample.latent, target.latent))
        near = within_hysteresis(False, float(np.linalg.norm(rough)), ENTER, LEAVE)
        self._near = near and is_reliable(self._run.model, sample.jacobian)
        return self._solve(sample, target, fused) if self._near else rough

    def between(self, start: Reference, end: Reference) -> Array:
        """The action from one target to the next."""
        rough = to_action(self._run.model.bearing(start.latent, end.latent))
        if np.linalg.norm(rough) > ENTER:
            return rough
        slope, variance = (start.slope + end.slope) / 2, 1 / start.frames + 1 / end.frames
        return self._solver.solve(
            start.field, end.field, start.mask & end.mask, slope, variance
        ).action

    def _solve(self, sample: Sample, target: Reference, fused: bool) -> Offset:
        field, variance = (self.filter.mean, self.filter.variance) if fused else (sample.field, 1.0)
        mask, slope = sample.mask & target.mask, (sample.slope + target.slope) / 2
        return self._solver.solve(field, target.field, mask, slope, variance + 1 / target.frames)
