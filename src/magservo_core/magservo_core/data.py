"""Training data from any mix of tables and bags."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from magservo_core.bags.reader import read_bag
from magservo_core.bags.storage import is_bag
from magservo_core.errors import InputError
from magservo_core.recording import Recording
from magservo_core.tables import read_table
from magservo_core.tool_frame import check_tool_frame


def read_recording(
    paths: str | Path | Iterable[str | Path], pose_topic: str | None = None
) -> Recording:
    """Read tables and bags as one recording. A source that is named twice is read once.

    `pose_topic` is needed only for a bag in which several topics could be the tool's pose.
    """
    listed = [paths] if isinstance(paths, str | Path) else paths
    sources = {Path(path).resolve(): Path(path) for path in listed}.values()
    if not sources:
        raise InputError("No data was named. Give a bag or a table.")
    return _join(
        {path: read_bag(path, pose_topic) if is_bag(path) else read_table(path) for path in sources}
    )


def _join(parts: dict[Path, Recording]) -> Recording:
    """Put recordings end to end, corrected to the last background among them."""
    recordings = list(parts.values())
    backgrounds = [part.background for part in recordings if part.background is not None]
    noises = [part.noise for part in recordings if part.noise is not None]
    tool_frame = next((part.tool_frame for part in recordings if part.tool_frame is not None), None)
    episodes, fields, count = [], [], 0
    for path, part in parts.items():
        if part.sensors != recordings[0].sensors:
            raise InputError(
                f"{path} has {part.sensors} sensors, and {next(iter(parts))} has "
                f"{recordings[0].sensors}. Train on the data of one board."
            )
        check_tool_frame(str(path), part.tool_frame, tool_frame)
        episodes.append(count + part.episodes)
        count = episodes[-1].max() + 1
        shift = 0 if part.background is None else backgrounds[-1] - part.background
        fields.append(part.fields + shift)
    return Recording(
        np.concatenate(episodes),
        np.concatenate([part.poses for part in recordings]),
        np.concatenate(fields),
        background=backgrounds[-1] if backgrounds else None,
        noise=np.sqrt(np.mean(np.square(noises), axis=0)) if noises else None,
        simulated=any(part.simulated for part in recordings),
        tool_frame=tool_frame,
        rejects=dict(sum((Counter(part.rejects) for part in recordings), Counter())),
    )
