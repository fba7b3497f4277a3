"""Tables of settled poses and their fields, and tables of poses alone. Metres and tesla."""

import re
from pathlib import Path

import numpy as np

from magservo_core.arrays import Array, finite_chips
from magservo_core.errors import InputError
from magservo_core.files import replacing
from magservo_core.plausible import RECORDED_SLACK, check_metres, check_tesla, is_pose
from magservo_core.recording import Recording
from magservo_core.sheets import Sheet, open_sheet

POSITION = ["x", "y", "z"]
QUATERNION = ["qx", "qy", "qz", "qw"]
_METRES = ("metres", "m", "meters", "metre", "meter")


def read_table(path: Path) -> Recording:
    """Read `episode,x,y,z,qx,qy,qz,qw,bx0,by0,bz0,bx1,…`. A blank reading masks its chip."""
    with open_sheet(path, ["episode", *POSITION, *QUATERNION]) as sheet:
        channels = _field_columns(sheet)
        sheet.check_unit(POSITION, *_METRES)
        sheet.check_unit(channels, "tesla", "t")
        values, labels = sheet.read(POSITION + QUATERNION + channels, label="episode")
    if "" in labels:
        line = sheet.line_numbers[labels.index("")]
        raise InputError(f"{path}, line {line}: the episode is blank. Give one on every row.")
    fields = values[:, 7:].reshape(len(values), -1, 3)
    fields[~finite_chips(fields)] = np.nan
    posed = np.isfinite(values[:, :7]).all(axis=1)
    sensed = np.isfinite(fields).any(axis=(1, 2))
    kept = posed & sensed
    if not kept.any():
        raise InputError(f"{path} has no row with both a whole pose and a reading.")
    check_tesla(fields[kept], str(path))
    numbers: dict[str, int] = {}
    episodes = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
    rejects = {"no pose": int(np.sum(~posed)), "no valid chip": int(np.sum(posed & ~sensed))}
    return Recording(
        episodes[kept],
        _poses(values[kept, :7], np.array(sheet.line_numbers)[kept].tolist(), path),
        fields[kept],
        simulated="simulated" in sheet.names,
        rejects={reason: count for reason, count in rejects.items() if count},
    )


def write_table(recording: Recording, path: Path, overwrite: bool = False) -> None:
    """Write the raw fields. A last column marks simulated data, lest it be taken for real."""
    header = ["episode", *POSITION, *QUATERNION, *_channels(range(recording.sensors))]
    columns = [recording.episodes, recording.poses, recording.fields.reshape(len(recording), -1)]
    if recording.simulated:
        header.append("simulated")
        columns.append(np.ones(len(recording)))
    with replacing(path, overwrite) as draft:
        np.savetxt(draft, np.column_stack(columns), "%.10g", ",", "\n", ",".join(header), "", "")


def read_poses(path: Path, orientation: Array) -> Array:
    """Read `x,y,z,qx,qy,qz,qw`. Without those last four, every pose has the given quaternion."""
    with open_sheet(path, POSITION) as sheet:
        sheet.check_unit(POSITION, *_METRES)
        turned = [name for name in sheet.names if re.fullmatch(_ANGLES, name)]
        quaternion = any(name in sheet.names for name in QUATERNION)
        if turned and not quaternion:
            raise InputError(
                f"{path} gives orientations as {', '.join(turned)}, whose convention is unknown. "
                "Give a quaternion in the columns qx, qy, qz, qw."
            )
        values, _ = sheet.read(POSITION + QUATERNION if quaternion else POSITION)
    if not quaternion:
        values = np.hstack([values, np.tile(orientation, (len(values), 1))])
    return _poses(values, sheet.line_numbers, path)


_ANGLES = r"roll|pitch|yaw|r[xyz]|q[0-3]|[abcw]|(rot|quat|orient|angle|euler).*"


def _poses(values: Array, lines: list[int], path: Path) -> Array:
    sound = is_pose(values, RECORDED_SLACK)
    if not sound.all():
        raise InputError(
            f"{path}, line {lines[int(np.argmin(sound))]}: a pose needs numbers for x, y and z, "
            "and a unit quaternion in qx, qy, qz, qw (not angles)."
        )
    check_metres(values[:, :3], str(path))
    values[:, 3:] /= np.linalg.norm(values[:, 3:], axis=1, keepdims=True)
    return values


def _field_columns(sheet: Sheet) -> list[str]:
    """The columns that must be there, given those that are. Chips count from 0 or from 1."""
    found = (re.fullmatch(r"b[xyz](\d{1,3})", name) for name in sheet.names)
    chips = [int(match[1]) for match in found if match] or [0]
    return _channels(range(min(*chips, 1), max(chips) + 1))


def _channels(chips: range) -> list[str]:
    return [f"b{axis}{chip}" for chip in chips for axis in "xyz"]
