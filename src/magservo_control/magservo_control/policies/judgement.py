"""Whether the default profile may say "reached"."""

from dataclasses import replace

import numpy as np

from magservo_control.estimation.offset import Offset
from magservo_control.policies.base import Decision
from magservo_core import poses
from magservo_core.arrays import MICROTESLA, Array
from magservo_core.readout import describe_move, describe_size

COVERAGE = 1.75
"""The estimate plus this many RMS uncertainties must be inside the tolerance."""


def is_within(offset: Offset, error: Array, tolerance: Array) -> bool:
    return bool(np.all(poses.magnitude(error) + COVERAGE * offset.uncertainty <= tolerance))


def judge(decision: Decision, offset: Offset, tolerance: Array) -> Decision:
    """End the run where it stands, saying how it went."""
    reached = is_within(offset, decision.error, tolerance)
    verdict = (
        f"{describe_move(decision.error)} from the target, "
        f"give or take {describe_size(offset.uncertainty)}"
    )
    if reached:
        verdict = f"reached: {verdict}"
    else:
        verdict = f"not within the tolerance of {describe_size(tolerance)}: {verdict}"
    if offset.drift:
        verdict += (
            f". The pose does not explain {offset.drift / MICROTESLA:.2f} µT of the field: the "
            "chips have drifted or the surroundings have changed. Take a new background"
        )
    elif not reached:
        verdict += ". Teach with more frames, work closer to the board, or widen the tolerance"
    return replace(decision, increment=np.zeros(6), verdict=verdict, reached=reached)
