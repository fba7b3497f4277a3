"""The demonstration: teach a target, move away, and servo back."""

from collections.abc import Callable

import numpy as np

from magservo_control.goal import Goal, ServoRobot, StepRecord
from magservo_core import poses, tasks
from magservo_core.arrays import DEG, MM, Array
from magservo_core.readout import describe_move
from magservo_core.target import Target

_AWAY = np.array([25 * MM, -25 * MM, 15 * MM, 8 * DEG, -6 * DEG, 10 * DEG])


def run_demo(
    robot: ServoRobot,
    true_pose: Callable[[], Array],
    say: Callable[[str], object],
    background: Array | None = None,
) -> bool:
    """Narrate one trial through `say`, and return whether it reached its target.

    `true_pose` is the twin's truth, and serves only to score the trial.
    """
    workspace = robot.rig.workspace
    assert workspace is not None  # a twin always has one
    robot.go_to(np.array(workspace.centre))
    say(f"Teaching a target from {tasks.TARGET_FRAMES} frames.")
    target, taught_at = Target(robot.frames(tasks.TARGET_FRAMES), background), true_pose()
    reach = 0.8 * workspace.half_widths
    robot.go_to(workspace.pose_at(np.clip(_AWAY, -reach, reach)))
    say(f"Moved away by {describe_move(poses.between(true_pose(), taught_at))}.")
    say("Servoing back from the field alone, after four small moves that check the model.")

    shown = -np.inf, ""

    def show(record: StepRecord) -> None:
        nonlocal shown
        step = record.step
        if step.mode != shown[1] or record.time > shown[0] + 0.5:
            shown = record.time, step.mode
            say(f"{record.time:6.1f} s  {step.mode:8}  {describe_move(step.error)} to go")

    outcome = robot.servo(Goal([target]), show)
    error = describe_move(poses.between(true_pose(), taught_at), digits=3)
    if outcome.reached:
        say(f"reached after {len(outcome.steps)} frames: true error {error} (simulated)")
    else:
        say(f"{outcome.ending}: {outcome.status} (true error {error}, simulated)")
    return outcome.reached
