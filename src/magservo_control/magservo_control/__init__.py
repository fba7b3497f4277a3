"""Magnetic servoing: `Servo` turns frames into increments.

The names below load on first use, because the launch file imports this package under a Python
that may have only the standard library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from magservo_control.servo import Servo
    from magservo_control.settings import ServoSettings
    from magservo_control.step import Step
    from magservo_core.target import Target

__all__ = ["Servo", "ServoSettings", "Step", "Target"]
_HOMES = {
    "Servo": "magservo_control.servo",
    "ServoSettings": "magservo_control.settings",
    "Step": "magservo_control.step",
    "Target": "magservo_core.target",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
