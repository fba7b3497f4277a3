"""Fitting a physical twin to a recording, and locating the tool with it."""

from magservo_physics.fitting.fit import fit_recording
from magservo_physics.fitting.leftover import Refined, refine
from magservo_physics.fitting.locate import DipoleLocaliser
from magservo_physics.fitting.rehearsal import covered, rehearsal_rig
from magservo_physics.fitting.result import Fit

__all__ = [
    "DipoleLocaliser",
    "Fit",
    "Refined",
    "covered",
    "fit_recording",
    "refine",
    "rehearsal_rig",
]
