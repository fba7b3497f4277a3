"""A fitted twin as a rig file, so that people can rehearse on a copy of their own set-up."""

import numpy as np

from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array
from magservo_core.recording import Recording
from magservo_core.rig import Arm, Board, Chip, Magnet, Rig, Twin, Workspace
from magservo_physics.fitting.result import Fit

# What leads to real devices, or holds only for a real arm. A rehearsal leaves all of it behind.
ARM_LINKS = {"driver", "address", "port", "command_topic", "feedback_topic"}
REAL_ONLY = {"tool_frame", "work_frame", "dry_run", "park"}
ROOM = poses.per_axis(3 * MM, 3 * DEG)  # the least half-width, so that a step fits on any axis


def rehearsal_rig(fit: Fit, rig: Rig, recording: Recording) -> Rig:
    """`rig` with the fit as its twin, and no way left to reach a real arm or board."""
    # Offsets and the ambient field cannot be told apart; call what the chips share ambient.
    shared = np.linalg.lstsq(fit.responses.reshape(-1, 3), fit.offsets.ravel(), rcond=None)[0]
    offsets = fit.offsets - fit.responses @ shared
    noise = fit.floor if recording.noise is None else np.nanmedian(recording.noise, axis=0)
    twin = Twin(
        board_pose=fit.geometry.board_pose.tolist(),
        magnets=tuple(Magnet(position=m[:3], moment=m[3:]) for m in fit.geometry.magnets.tolist()),
        chips=tuple(
            Chip(position=place.tolist(), response=response.tolist(), offset=offset.tolist())
            for place, response, offset in zip(
                fit.geometry.chips, fit.responses, offsets, strict=True
            )
        ),
        ambient=poses.orientation(fit.geometry.board_pose).apply(shared).tolist(),
        noise=noise.tolist(),
    )
    # The twin's board is a serial one, even where the real one has its own node.
    board_links = {"port", "format"} if rig.board.format == "topic" else {"port"}
    return rig.replace(
        name=f"{rig.name[:33]}_fitted",
        arm=Arm.parse(rig.arm.model_dump(exclude_unset=True, exclude=ARM_LINKS | REAL_ONLY)),
        board=Board.parse(rig.board.model_dump(exclude_unset=True, exclude=board_links)),
        workspace=rig.workspace or covered(recording.poses, ROOM),
        twin=twin,
    )


def covered(tools: Array, least: Array, margin: float = 1.0) -> Workspace:
    """The box that holds the poses `tools`, times `margin`, with half-widths of `least` or more."""
    about_mean = Workspace(centre=poses.mean(tools).tolist())
    offsets = about_mean.offset(tools)
    middle = about_mean.pose_at((offsets.min(axis=0) + offsets.max(axis=0)) / 2)
    box = Workspace(centre=middle.tolist())
    half = np.clip(
        margin * np.abs(box.offset(tools)).max(axis=0), least, poses.per_axis(0.5, 90 * DEG)
    )
    return box.replace(reach=half[:3].tolist(), tilt=half[3:].tolist())
