"""The `tool` and `workspace` sections of a rig file."""

from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field
from scipy.spatial.transform import Rotation

from magservo_core import poses
from magservo_core.arrays import DEG, Array, Mask
from magservo_core.plausible import is_pose
from magservo_core.settings import PoseTuple, Settings


def _with_unit_quaternion(pose: PoseTuple) -> PoseTuple:
    if not is_pose(np.array(pose)):
        raise ValueError("the last four numbers must be a unit quaternion qx, qy, qz, qw")
    return pose


@lru_cache(maxsize=8)
def _undoing(centre: PoseTuple) -> Rotation:
    """Kept, since every step is checked against the workspace four times."""
    return poses.orientation(np.array(centre)).inv()


Pose = Annotated[PoseTuple, AfterValidator(_with_unit_quaternion)]
_Reach = Annotated[float, Field(gt=0, le=0.5)]
_Tilt = Annotated[float, Field(ge=0, le=90 * DEG)]


class Tool(Settings):
    """What the arm carries."""

    magnets: int = Field(2, ge=1, le=4, description="Number of magnets on the tool.")
    radius: float | None = Field(
        None,
        gt=0,
        le=0.5,
        description="Radius, in metres, of a ball about the tool point that holds the fixture.",
    )
    # A LIS3MDL's offset degrades at 50 G, which a 10 mm N38 magnet gives 32 mm from its centre.
    clearance: float = Field(
        0.03, ge=0.002, le=0.5, description="Gap kept between that ball and the board, in metres."
    )


class Workspace(Settings):
    """A box of positions and orientations that the tool point never leaves."""

    centre: Pose = Field(description="x, y, z, qx, qy, qz, qw in the arm's frame.")
    reach: tuple[_Reach, _Reach, _Reach] = Field(
        (0.06, 0.06, 0.025), description="Half-widths along the arm's x, y and z, in metres."
    )
    tilt: tuple[_Tilt, _Tilt, _Tilt] = Field(
        (20 * DEG, 20 * DEG, 20 * DEG),
        description="Largest turn from the centre about each tool axis, in radians.",
    )

    @property
    def half_widths(self) -> Array:
        """Reach and tilt as six numbers, to set against `offset`."""
        return np.array(self.reach + self.tilt)

    def offset(self, pose: Array) -> Array:
        """Coordinates in the box: position from the centre, then the turn from it."""
        turn = _undoing(self.centre) * poses.orientation(pose)
        return np.concatenate([pose[..., :3] - self.centre[:3], turn.as_rotvec()], axis=-1)

    def pose_at(self, offset: Array) -> Array:
        """The inverse of `offset`."""
        centre = np.array(self.centre)
        turn = Rotation.from_rotvec(np.array(offset[..., 3:]))
        return poses.make_pose(centre[:3] + offset[..., :3], poses.orientation(centre) * turn)

    def contains(self, pose: Array) -> Mask:
        return np.all(np.abs(self.offset(pose)) <= self.half_widths + 1e-9, axis=-1)
