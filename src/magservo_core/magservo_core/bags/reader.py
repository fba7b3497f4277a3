"""A recording from any bag that has the field topic and a pose topic."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from magservo_core.arrays import Array, Indices
from magservo_core.bags import messages
from magservo_core.bags.messages import FIELD, POSE, POSE_STAMPED, TOPICS
from magservo_core.bags.stills import find_stills
from magservo_core.bags.storage import Bag, open_bag
from magservo_core.errors import InputError
from magservo_core.plausible import RECORDED_SLACK, check_metres, check_tesla, is_pose
from magservo_core.recording import Recording
from magservo_core.tool_frame import check_tool_frame

MAX_MESSAGES = 5_000_000
"""Frames and poses together: over six hours at 20 and 200 Hz."""
GAP = 1.0
"""Seconds without a frame, or without a pose, that end an episode."""
MARKED_GAP = 30.0
"""The same where a bag marks its episodes, as `collect` does, which records only at stops."""
_VENDOR_POSE = "udp_arm_position"
_BATCH = 4096


class _Stream:
    """One topic's values, converted a batch at a time so that the messages do not pile up."""

    def __init__(self, kind: str, convert: Callable[[list[Any]], Any]) -> None:
        self._kind, self._convert = kind, convert
        self._decode = messages.typestore().deserialize_cdr
        self._times: list[int] = []
        self._pending: list[Any] = []
        self._batches: list[Array] = []

    def add(self, time: int, data: bytes) -> None:
        self._times.append(time)
        self._pending.append(self._decode(data, self._kind))
        if len(self._pending) == _BATCH:
            self._flush()

    def finish(self) -> tuple[Array, Array]:
        """Receipt times in seconds, and values, in time order."""
        self._flush()
        order = np.argsort(self._times, kind="stable")
        values = np.concatenate(self._batches or [np.empty((0, 7))])
        return np.array(self._times)[order] * 1e-9, values[order]

    def _flush(self) -> None:
        if self._pending:
            self._batches.append(np.array(self._convert(self._pending)))
            self._pending.clear()


_CONVERT: dict[str, Callable[[list[Any]], Any]] = {
    "field": messages.field_values,
    "background": messages.field_values,
    "arm/pose": lambda batch: [messages.pose_values(each) for each in batch],
    "arm/state": lambda batch: [
        (*messages.pose_values(each.tool_frame), each.connected, each.simulated) for each in batch
    ],
    "episode": lambda batch: [each.data for each in batch],
}


def read_bag(path: Path, pose_topic: str | None = None) -> Recording:
    """Average the frames of each still moment. Streams are paired by the recorder's clock."""
    with open_bag(path) as bag:
        topics = _choose_topics(bag, pose_topic, path)
        streams = {
            topic: _Stream(bag.types[topic], _CONVERT[role]) for role, topic in topics.items()
        }
        for topic, time, data in bag.messages(streams):
            streams[topic].add(time, data)
        found = {role: streams[topic].finish() for role, topic in topics.items()}

    (times, frames), (pose_times, tool) = found["field"], found["arm/pose"]
    sound = is_pose(tool, RECORDED_SLACK)
    if not sound.any() or np.isnan(frames).all():
        raise InputError(f"{path} holds no valid pose, or no valid reading. Record it again.")
    pose_times, tool = pose_times[sound], tool[sound]
    check_metres(tool[:, :3], str(path))
    check_tesla(frames, str(path))
    stills = find_stills(times, frames, pose_times, tool)
    if len(stills.times) == 0:
        raise InputError(
            f"{path} has no still moment among its {len(frames)} frames and {len(tool)} poses. "
            "The arm must rest, and go on publishing its pose, for two settled frames or more."
        )

    fields, background = stills.fields, None
    if "background" in found:
        taken, backgrounds = found["background"]
        background = backgrounds[-1]
        fields = fields + background - backgrounds[_latest(taken, stills.times)]
    simulated, tool_frame = (
        _arm_state(found["arm/state"][1], path) if "arm/state" in found else (False, None)
    )
    rejects = stills.rejects | {"invalid poses": int(np.sum(~sound))}
    return Recording(
        _episodes(stills.times, [times, pose_times], found.get("episode")),
        stills.poses,
        fields,
        background=background,
        noise=stills.noise,
        simulated=simulated or topics["field"].startswith("/sim/"),
        tool_frame=tool_frame,
        rejects={reason: count for reason, count in rejects.items() if count},
    )


def _choose_topics(bag: Bag, pose_topic: str | None, path: Path) -> dict[str, str]:
    """The bag's topic for each role in `TOPICS` that it fills."""
    filled = {topic: kind for topic, kind in bag.types.items() if bag.counts[topic]}

    def only(candidates: list[str], wanted: str) -> str:
        if len(candidates) == 1:
            return candidates[0]
        listing = "".join(
            f"\n  {topic} ({kind}): {bag.counts[topic]} messages"
            for topic, kind in sorted(bag.types.items())
        )
        remedy = "Choose with --pose-topic." if candidates else "Record with `magservo collect`."
        raise InputError(
            f"Training needs one {wanted}, and {path} has {len(candidates) or 'none'}. {remedy} "
            f"Its topics are:{listing or ' none'}"
        )

    fields = [
        name
        for name, kind in filled.items()
        if kind == FIELD and "background" not in name.split("/")[-1:]
    ]
    tools = [name for name, kind in filled.items() if kind in (POSE, POSE_STAMPED)]
    if pose_topic is not None:
        tools = [name for name in tools if name.strip("/") == pose_topic.strip("/")]
        fields = [name for name in fields if _beside(name, "arm/pose") in tools] or fields
    field = only(fields, f"topic of type {FIELD}")
    topics = {role: _beside(field, role) for role in TOPICS}
    topics = {role: name for role, name in topics.items() if filled.get(name) == TOPICS[role]}
    tools = (
        [name for name in tools if name == _beside(field, "arm/pose")]
        or [name for name in tools if name.endswith(_VENDOR_POSE)]
        or tools
    )
    pose = only(tools, f"topic {pose_topic or ''} of type Pose or PoseStamped".replace("  ", " "))
    if bag.counts[field] + bag.counts[pose] > MAX_MESSAGES:
        raise InputError(
            f"{path} holds over {MAX_MESSAGES:,} frames and poses. Split it with "
            "`ros2 bag convert`, and name each part."
        )
    return topics | {"field": field, "arm/pose": pose}


def _beside(field_topic: str, name: str) -> str:
    return field_topic[: field_topic.rfind("/") + 1] + name


def _latest(events: Array, times: Array) -> Indices:
    """For each time, the last event before it, or else the first."""
    return (np.searchsorted(events, times, side="right") - 1).clip(0)


def _episodes(times: Array, streams: list[Array], marks: tuple[Array, Array] | None) -> Indices:
    gap = GAP if marks is None else MARKED_GAP
    breaks = [stream[1:][np.diff(stream) > gap] for stream in streams]
    if marks is not None:
        breaks.append(marks[0])
    passed = np.searchsorted(np.sort(np.concatenate(breaks)), times, side="right")
    return np.unique(passed, return_inverse=True)[1]


def _arm_state(states: Array, path: Path) -> tuple[bool, Array | None]:
    """Whether the arm was simulated, and its one tool frame."""
    known = states[(states[:, 7] > 0) & is_pose(states[:, :7], RECORDED_SLACK), :7]
    for tool_frame in np.unique(known, axis=0):
        check_tool_frame(f"Part of {path}", tool_frame, known[-1])
    return bool(states[:, 8].any()), known[-1] if len(known) else None
