"""Commands from their messages, and results to theirs."""

import numpy as np
from magservo_msgs.msg import ArmCommand, ArmResult

from magservo_arm.commands import Command, Kind, Result
from magservo_core.ros.convert import fixed, pose_from_msg, pose_to_msg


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
