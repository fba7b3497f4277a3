"""What a trained model is good for, in millimetres and degrees."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space

from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array, finite_chips
from magservo_core.readout import describe_size
from magservo_model.actions import name_directions, to_increment
from magservo_model.model import Model
from magservo_model.training.transitions import Transitions

GOOD_SHARE = 0.15
"""Servoing converges briskly while moves are recovered to within this share of their size."""


@dataclass(frozen=True, eq=False)
class Verdict:
    """Measured on the validation split. Pairs of numbers are metres and radians."""

    poses: int
    transitions: int
    span: Array
    """(6,) The range that the recording covers on each axis."""
    move: Array
    """The mean held-out move."""
    error: Array
    """The mean error with which `Model.displacement` recovers one, noise included."""
    frame_noise: Array
    """The median RMS error that one frame's noise causes."""
    unexcited: tuple[str, ...]
    unobservable: tuple[str, ...]

    @property
    def good(self) -> bool:
        scale = np.array([MM, DEG])
        allowed = GOOD_SHARE * self.move / scale + 2 * self.frame_noise / scale
        return bool(np.linalg.norm(self.error / scale) <= np.linalg.norm(allowed))

    def lines(self) -> list[str]:
        span = ", ".join(
            f"{axis} {size / MM:.0f} mm" if index < 3 else f"{axis} {size / DEG:.0f}°"
            for index, (axis, size) in enumerate(zip(poses.AXES, self.span, strict=True))
        )
        lines = [f"{self.poses} poses and {self.transitions} transitions cover {span}."]
        if self.unexcited:
            lines.append(
                f"Only {6 - len(self.unexcited)} axes move in this recording. Not excited, and "
                f"so held still: {', '.join(self.unexcited)}."
            )
        if self.unobservable:
            lines.append(
                "Not observable, as with one magnet's spin, and so held still: "
                f"{', '.join(self.unobservable)}. The other directions are servoed."
            )
        lines.append(f"One frame's noise is worth {describe_size(self.frame_noise)}.")
        advice = "good" if self.good else "poor; collect more poses, or train with --prior"
        lines.append(
            f"Verdict: {advice}. Held-out moves of {describe_size(self.move)} are recovered to "
            f"{describe_size(self.error)}."
        )
        return lines


def judge(
    model: Model,
    excited: Array,
    corrected: Array,
    pairs: Transitions,
    transitions: int,
    span: Array,
) -> Verdict:
    """Score `model` on held-out `pairs` of rows."""
    before = corrected[pairs.start]
    moves = to_increment(pairs.actions)
    latents = model.encode(before, finite_chips(before))
    slopes = model.linearise(latents, model.jacobian(latents))[1] / model.noise.reshape(-1, 1)
    inverse = model.directions @ np.linalg.pinv(slopes @ model.directions)
    # A move that the field cannot show is scored as the usable move that looks the same.
    usable = to_increment((inverse @ slopes @ pairs.actions[..., None])[..., 0])
    errors = model.displacements(before, corrected[pairs.end]) - usable
    spread = to_increment(np.linalg.norm(inverse, axis=-1))
    unexcited = null_space(excited.T)
    unobservable = null_space(np.hstack([model.directions, unexcited]).T, rcond=0.3)
    return Verdict(
        poses=len(corrected),
        transitions=transitions,
        span=span,
        move=poses.magnitude(moves).mean(axis=0),
        error=poses.magnitude(errors).mean(axis=0),
        frame_noise=np.median(poses.magnitude(spread), axis=0),
        unexcited=name_directions(unexcited),
        unobservable=name_directions(unobservable),
    )
