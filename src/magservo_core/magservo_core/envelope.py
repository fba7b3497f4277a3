"""Where the tool may go, from the rig file alone.

The driver's guard enforces these rules, and the controller asks them before it picks a move. The
workspace is a box and the tool a ball above a level board, so a straight move is clear all the way
if both of its ends are.
"""

import numpy as np

from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array
from magservo_core.plausible import is_pose
from magservo_core.rig import Rig

# An arm sent to the edge may land just past it, and must still be able to come back.
SLACK = poses.per_axis(1 * MM, 1 * DEG)
_ROUNDING = 1e-9


def missing(rig: Rig) -> list[str]:
    """The settings that a rig must have before its arm may move, and lacks."""
    needed: dict[str, object] = {"workspace": rig.workspace}
    if not rig.simulated:
        needed |= {"board.surface": rig.board.surface, "tool.radius": rig.tool.radius}
    return [name for name, value in needed.items() if value is None]


def refusal(rig: Rig, pose: Array, increment: Array) -> str | None:
    """Why the step `increment` from `pose` is not allowed, or None if it is."""
    return (
        size_refusal(rig, increment)
        or start_refusal(rig, pose)
        or (end_refusal(rig, poses.compose(pose, increment)) if increment.any() else None)
    )


def rig_refusal(rig: Rig) -> str | None:
    """Why this rig's arm may not move at all."""
    if absent := missing(rig):
        return f"The rig file lacks {', '.join(absent)}. `magservo rig` writes a complete one."
    return None


def size_refusal(rig: Rig, increment: Array) -> str | None:
    """Why `increment` is no bounded step, wherever it starts."""
    if not np.isfinite(increment).all():
        return "The step is not finite."
    limit = rig.arm.step_limit
    axis = int(np.argmax(np.abs(increment) / limit))
    if abs(increment[axis]) <= limit[axis] + _ROUNDING:
        return None
    return (
        f"The step of {_amount(increment, axis)} in {poses.AXES[axis]} is over the limit of "
        f"{_amount(limit, axis)} (arm.{'max_step' if axis < 3 else 'max_turn'})."
    )


def start_refusal(rig: Rig, pose: Array) -> str | None:
    """Why no ordinary move may start at `pose`."""
    if incomplete := rig_refusal(rig):
        return incomplete
    beyond = excess(rig, pose)
    if np.all(beyond <= SLACK):
        return None
    axis = int(np.argmax(beyond / SLACK))
    return (
        f"The tool is {_amount(beyond, axis)} outside the workspace in {poses.AXES[axis]}. "
        "Run `magservo home` if it is parked; otherwise, once the way to the centre is clear, "
        "`magservo home --from-outside`."
    )


def end_refusal(rig: Rig, pose: Array) -> str | None:
    """Why no ordinary move may end at `pose`."""
    if not is_pose(pose):
        return "The pose must be finite, with a unit quaternion."
    if too_low := clearance_refusal(rig, pose):
        return too_low
    beyond = excess(rig, pose)
    if np.all(beyond <= _ROUNDING):
        return None
    axis = int(np.argmax(beyond / SLACK))
    return (
        f"The move would end {_amount(beyond, axis)} outside the workspace in {poses.AXES[axis]}."
    )


def clearance_refusal(rig: Rig, pose: Array) -> str | None:
    """Why `pose`, in the workspace or not, is too near the board."""
    shortfall = floor(rig) - pose[2]
    if shortfall <= _ROUNDING:
        return None
    return (
        f"The tool would come {shortfall / MM:.4g} mm too near the board's surface, from which it "
        f"must keep {rig.tool.clearance / MM:.4g} mm (tool.clearance)."
    )


def floor(rig: Rig) -> float:
    """The lowest height of the tool point that keeps the tool's envelope clear of the board."""
    if rig.board.surface is None:
        return -np.inf
    return rig.board.surface + (rig.tool.radius or 0.0) + rig.tool.clearance


def excess(rig: Rig, pose: Array) -> Array:
    """How far `pose` lies outside the workspace or under the floor on each axis; zero inside."""
    assert rig.workspace is not None  # callers have asked `rig_refusal`
    beyond = np.maximum(np.abs(rig.workspace.offset(pose)) - rig.workspace.half_widths, 0.0)
    beyond[2] = max(beyond[2], floor(rig) - pose[2])
    return beyond


def _amount(values: Array, axis: int) -> str:
    size = abs(values[axis])
    return f"{size / MM:.4g} mm" if axis < 3 else f"{size / DEG:.4g}°"
