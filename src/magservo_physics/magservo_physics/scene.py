"""What a board reads, without noise, for any pose of the tool."""

from dataclasses import dataclass

import numpy as np
from scipy.constants import mu_0
from scipy.spatial.transform import Rotation

from magservo_core import poses
from magservo_core.arrays import Array
from magservo_core.errors import InputError
from magservo_core.rig import Iron, Magnet, Rig
from magservo_physics.magnets import dipole_field, magnet_field


@dataclass(frozen=True, eq=False)
class Scene:
    """Magnets, the ambient field and imperfect chips. Disturb one with `dataclasses.replace`."""

    board_pose: Array
    """(7,) The board in the arm's frame."""
    positions: Array
    """(sensors, 3) The chips on the board."""
    responses: Array
    """(sensors, 3, 3)"""
    offsets: Array
    """(sensors, 3) Tesla."""
    ambient: Array
    """(3,) Tesla, in the arm's frame."""
    magnets: tuple[Magnet, ...]
    level: Array
    """(7,) A tool pose of no spin, which a magnet on the wrist keeps to."""
    iron: tuple[Iron, ...] = ()

    @classmethod
    def from_rig(cls, rig: Rig) -> "Scene":
        twin = rig.twin
        if twin is None or rig.workspace is None:
            raise InputError(
                f"The rig '{rig.name}' cannot be simulated: it needs a 'twin' and a 'workspace' "
                "section. `magservo train --prior` writes a rig that has both."
            )
        count = rig.board.sensors
        if twin.chips is None:
            rng = np.random.default_rng(twin.seed)
            gains = 1 + twin.gain_error * rng.standard_normal((count, 3, 1))
            tilts = Rotation.from_rotvec(twin.misalignment * rng.standard_normal((count, 3)))
            positions, responses = rig.board.layout(), gains * tilts.as_matrix()
            offsets = twin.offset_error * rng.standard_normal((count, 3))
        elif len(twin.chips) == count:
            positions = np.array([chip.position for chip in twin.chips])
            responses = np.array([chip.response for chip in twin.chips])
            offsets = np.array([chip.offset for chip in twin.chips])
        else:
            raise InputError(f"twin.chips lists {len(twin.chips)} chips; the board has {count}.")
        return cls(
            board_pose=np.array(twin.board_pose),
            positions=positions,
            responses=responses,
            offsets=offsets,
            ambient=np.array(twin.ambient),
            magnets=twin.magnets,
            level=np.array(rig.workspace.centre),
            iron=twin.iron,
        )

    def reading(self, tool: Array | None) -> Array:
        """Raw tesla, (…, sensors, 3), for tool poses (…, 7). None takes the tool away."""
        board = poses.orientation(self.board_pose).as_matrix()
        chips = self.board_pose[:3] + self.positions @ board.T
        field = self._applied(chips, tool)
        if self.iron:
            places = np.array([piece.position for piece in self.iron])
            induced = self._applied(places, tool) * [piece.volume for piece in self.iron] / mu_0
            each = dipole_field(chips[:, None] - places, induced[..., None, :, :])
            field = field + each.sum(axis=-2)
        return np.einsum("sij,...sj->...si", self.responses, field @ board) + self.offsets

    def _applied(self, points: Array, tool: Array | None) -> Array:
        """The ambient field and the magnets' at `points`, all in the arm's frame."""
        stack = () if tool is None else tool.shape[:-1]
        field = np.broadcast_to(self.ambient, (*stack, *points.shape))
        for magnet in self.magnets:
            centre, moment = np.array(magnet.position), np.array(magnet.moment)
            if magnet.mount != "world":
                if tool is None:
                    continue
                carrier = self._wrist(tool) if magnet.mount == "wrist" else poses.orientation(tool)
                centre, moment = tool[..., :3] + carrier.apply(centre), carrier.apply(moment)
            offsets = points - centre[..., None, :]
            field = field + magnet_field(magnet, offsets, moment[..., None, :])
        return field

    def _wrist(self, tool: Array) -> Rotation:
        """The tool's orientation with its spin about its own z axis taken out."""
        relative = (poses.orientation(self.level).inv() * poses.orientation(tool)).as_quat()
        spin = Rotation.from_quat(relative * [0, 0, 1, 1])
        return poses.orientation(tool) * spin.inv()
