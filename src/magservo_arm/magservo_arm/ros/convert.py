"""The driver's commands and results, to messages and back."""

import numpy as np
from builtin_interfaces.msg import Time
from magservo_msgs.msg import ArmCommand, ArmResult

from magservo_arm.commands import Command, Kind, Outcome, Result
from magservo_core.ros.convert import fixed, pose_from_msg, pose_to_msg


def command_to_msg(command: Command, stamp: Time) -> ArmCommand:
    return ArmCommand(
        kind=int(command.kind),
        owner=command.owner,
        id=command.id,
        stamp=stamp,
        increment=fixed(command.increment),
        pose=pose_to_msg(command.pose),
        from_outside=command.from_outside,
    )


def command_from_msg(msg: ArmCommand) -> Command:
    """Raises `ValueError` for a kind that there is not."""
    increment, pose = np.array(msg.increment), pose_from_msg(msg.pose)
    return Command(Kind(msg.kind), msg.owner, msg.id, increment, pose, msg.from_outside)


def result_to_msg(result: Result) -> ArmResult:
    return ArmResult(
        outcome=int(result.outcome),
        owner=result.owner,
        id=result.id,
        reason=result.reason,
        moved=fixed(result.moved),
        pose=pose_to_msg(result.pose),
    )


def result_from_msg(msg: ArmResult) -> Result:
    pose, moved = pose_from_msg(msg.pose), np.array(msg.moved)
    return Result(Outcome(msg.outcome), msg.owner, msg.id, pose, moved, msg.reason)
