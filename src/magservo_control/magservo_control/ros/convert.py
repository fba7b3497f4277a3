"""The controller's goals, steps and arm commands, to messages and back."""

import array
from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from magservo_msgs.action import FollowPath, Reach
from magservo_msgs.msg import ArmCommand, ArmResult, Options, Status, Targets
from std_msgs.msg import Header

from magservo_control.commands import ArmRequest, Claim, Halt, Move, Reply, Stream
from magservo_control.goal import Goal, StepRecord
from magservo_control.step import Step
from magservo_core.errors import InputError
from magservo_core.ros.convert import fixed, floats, pose_from_msg, pose_to_msg
from magservo_core.target import Target

ACTIONS = {"reach": Reach, "follow_path": FollowPath}
_KINDS = {
    Claim: ArmCommand.CLAIM,
    Move: ArmCommand.STEP,
    Stream: ArmCommand.STREAM,
    Halt: ArmCommand.HALT,
}


def owner_of(goal_id: str) -> str:
    """The name under which the controller holds the arm for a goal."""
    return f"controller-{goal_id[:8]}"


def goal_to_msg(goal: Goal) -> FollowPath.Goal:
    position, angle = goal.tolerance or (0.0, 0.0)
    if goal.speed == 0 or (goal.tolerance and not (position and angle)):
        raise InputError("A goal's speed and tolerance must be above zero, or be left out.")
    options = Options(
        profile=goal.profile,
        position_tolerance=float(position),
        angle_tolerance=float(angle),
        speed=float(goal.speed or 0.0),
        hold=bool(goal.hold),
        single_step=bool(goal.single_step),
    )
    return FollowPath.Goal(name=goal.name, targets=_targets_to_msg(goal.targets), options=options)


def goal_from_msg(msg: Reach.Goal | FollowPath.Goal) -> Goal:
    options = msg.options
    tolerance = (options.position_tolerance, options.angle_tolerance)
    return Goal(
        targets=_targets_from_msg(msg.targets),
        name=msg.name,
        profile=options.profile or "default",
        tolerance=tolerance if any(tolerance) else None,
        speed=options.speed or None,
        hold=options.hold,
        single_step=options.single_step,
    )


def _targets_to_msg(targets: Sequence[Target]) -> Targets:
    if not len(targets):
        return Targets()
    sensors = {target.frames.shape[1] for target in targets}
    if len(sensors) > 1:
        raise InputError(f"targets: their sensor counts differ ({sorted(sensors)}). Teach again.")
    absent = np.full(targets[0].frames.shape[1:], np.nan)
    frames = np.concatenate([target.frames for target in targets], dtype=np.float32)
    return Targets(
        sensors=sensors.pop(),
        counts=array.array("I", [len(target.frames) for target in targets]),
        frames=array.array("f", frames.tobytes()),
        backgrounds=floats([absent if t.background is None else t.background for t in targets]),
    )


def _targets_from_msg(msg: Targets) -> list[Target]:
    count, total, width = len(msg.counts), sum(msg.counts), 3 * msg.sensors
    if len(msg.frames) != total * width or len(msg.backgrounds) not in (0, count * width):
        raise InputError(
            f"targets: {count} targets of {total} frames in all, from {msg.sensors} sensors, need "
            f"{total * width} numbers in frames and 0 or {count * width} in backgrounds, but have "
            f"{len(msg.frames)} and {len(msg.backgrounds)}."
        )
    if not len(msg.frames):
        return []
    frames = np.array(msg.frames, dtype=float).reshape(total, -1, 3)
    backgrounds = np.full((count, msg.sensors, 3), np.nan)
    if len(msg.backgrounds):
        backgrounds = np.reshape(msg.backgrounds, backgrounds.shape)
    known = np.asarray(np.isfinite(backgrounds).any(axis=(1, 2)))
    return [
        Target(taught, backgrounds[index] if known[index] else None)
        for index, taught in enumerate(np.split(frames, np.cumsum(msg.counts[:-1], dtype=int)))
    ]


def record_to_msg(record: StepRecord, header: Header, goal: str, name: str, index: int) -> Status:
    step = record.step
    return Status(
        header=header,
        goal=goal,
        name=name,
        index=index,
        time=float(record.time),
        waypoint=int(step.waypoint),
        mode=step.mode,
        status=step.status,
        done=bool(step.done),
        reached=bool(step.reached),
        increment=fixed(step.increment),
        error=fixed(step.error),
        uncertainty=fixed(step.uncertainty),
        masked=[int(chip) for chip in step.masked],
        pose=pose_to_msg(record.pose),
        field=floats(record.field),
    )


def record_from_msg(msg: Status) -> StepRecord:
    step = Step(
        increment=np.array(msg.increment),
        waypoint=msg.waypoint,
        done=msg.done,
        reached=msg.reached,
        status=msg.status,
        mode=msg.mode,
        error=np.array(msg.error),
        uncertainty=np.array(msg.uncertainty),
        masked=tuple(msg.masked),
    )
    return StepRecord(msg.time, pose_from_msg(msg.pose), np.array(msg.field).reshape(-1, 3), step)


def request_to_msg(request: ArmRequest, owner: str, stamp: Time) -> ArmCommand:
    msg = ArmCommand(kind=_KINDS[type(request)], owner=owner, stamp=stamp)
    if not isinstance(request, Halt):
        msg.id = request.id
    if isinstance(request, Move):
        msg.increment = fixed(request.increment)
    if isinstance(request, Stream):
        msg.pose = pose_to_msg(request.pose)
    return msg


def reply_from_msg(msg: ArmResult) -> Reply:
    problem = "" if msg.outcome == ArmResult.DONE else msg.reason or "the driver gave no reason"
    return Reply(msg.id, pose_from_msg(msg.pose), problem)
