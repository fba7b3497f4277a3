"""The classical use of a calibrated dipole model: the tool's pose from one reading."""

from dataclasses import dataclass, field

import numpy as np

from magservo_core import poses
from magservo_core.arrays import Array, finite_chips
from magservo_physics.fitting.result import Fit
from magservo_physics.fitting.solver import Quadratic, levenberg_marquardt

# How far the pose may lie from its guess: metres, radians. Loose, so that it only keeps what the
# field cannot show, such as one magnet's spin, where the guess had it.
GUESS_SPREAD = poses.per_axis(1.0, 0.5)


@dataclass(frozen=True, eq=False)
class DipoleLocaliser:
    """Noise-weighted Levenberg–Marquardt on a fitted twin."""

    fit: Fit
    ambient: bool = False
    """Whether to solve for a uniform stray field as well, at some cost in noise."""
    spread: Array = field(default_factory=GUESS_SPREAD.copy)
    """(6,) Make an entry small to hold that axis where the guess has it."""

    def locate(self, reading: Array, guess: Array) -> Array:
        """The pose (7,) that best explains a raw `reading` (sensors, 3); NaN leaves a chip out."""
        fit = self.fit
        chips = fit.fitted & finite_chips(reading)
        responses = fit.responses[chips] / fit.floor[:, None]
        measured = ((reading - fit.offsets)[chips] / fit.floor).ravel()
        ignored = np.linalg.qr(responses.reshape(-1, 3))[0][:, : 3 * self.ambient]

        def expand(pose: Array) -> Quadratic:
            slopes = fit.geometry.slopes(pose[None])
            residual = (responses @ slopes.field[chips, 0, :, None]).ravel() - measured
            jacobian = (responses @ slopes.by_tool[chips, 0]).reshape(-1, 6)
            residual -= ignored @ (ignored.T @ residual)
            jacobian -= ignored @ (ignored.T @ jacobian)
            strayed = poses.between(guess, pose) / self.spread
            return Quadratic(
                float(residual @ residual + strayed @ strayed),
                jacobian.T @ residual + strayed / self.spread,
                jacobian.T @ jacobian + np.diag(self.spread**-2),
            )

        return levenberg_marquardt(expand, poses.compose, guess, 30)[0]
