"""Point dipoles over a board: the field at each chip, and its derivatives."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.constants import mu_0

from magservo_core import poses
from magservo_core.arrays import Array
from magservo_physics.magnets import dipole_field


class Slopes(NamedTuple):
    """The field in the board's axes, (chips, poses, 3), and its derivatives along a last axis."""

    field: Array
    by_tool: Array
    """(…, 6) By an increment of the tool."""
    by_magnets: Array
    """(…, 6 · magnets) By each magnet's place and moment, in the tool's frame."""
    by_chip: Array
    """(…, 3) By the chip's own place on the board."""


@dataclass(frozen=True, eq=False)
class Geometry:
    """Where the board, its chips and the magnets are."""

    board_pose: Array
    """(7,) The board in the arm's frame."""
    chips: Array
    """(chips, 3) Places on the board."""
    magnets: Array
    """(magnets, 6) Each one's place and moment in the tool's frame."""

    def over_board(self, tools: Array) -> tuple[Array, Array]:
        """Positions (n, 3) and rotation matrices (n, 3, 3) of tool poses, seen from the board."""
        board = poses.orientation(self.board_pose).as_matrix()
        turns = poses.orientation(tools).as_matrix()
        return (tools[:, :3] - self.board_pose[:3]) @ board, board.T @ turns

    def field(self, tools: Array) -> Array:
        """(chips, n, 3) Tesla, in the board's axes."""
        places, turns = self.over_board(tools)
        offsets = self.chips[:, None] - places
        fields = [dipole_field(offsets - turns @ m[:3], turns @ m[3:]) for m in self.magnets]
        return np.sum(fields, axis=0)

    def slopes(self, tools: Array) -> Slopes:
        places, turns = self.over_board(tools)
        field = np.zeros((len(self.chips), len(tools), 3))
        by_chip, by_tool = np.zeros((*field.shape, 3)), np.zeros((*field.shape, 6))
        by_magnets = []
        for place, moment in zip(self.magnets[:, :3], self.magnets[:, 3:], strict=True):
            offsets = self.chips[:, None] - places - turns @ place
            gradient, coupling = dipole_slopes(offsets, turns @ moment)
            by_place, by_moment = -gradient @ turns, coupling @ turns
            field += by_moment @ moment
            by_chip += gradient
            by_tool[..., :3] += by_place
            by_tool[..., 3:] -= by_place @ cross_matrix(place) + by_moment @ cross_matrix(moment)
            by_magnets += [by_place, by_moment]
        return Slopes(field, by_tool, np.concatenate(by_magnets, axis=-1), by_chip)


def dipole_slopes(offsets: Array, moment: Array) -> tuple[Array, Array]:
    """∂B/∂r and ∂B/∂m of `dipole_field`, each (…, 3, 3)."""
    distance = np.linalg.norm(offsets, axis=-1)[..., None, None]
    unit = offsets[..., None] / distance
    radial = unit * unit.swapaxes(-1, -2)
    mixed = unit * moment[..., None, :]
    along = np.trace(mixed, axis1=-2, axis2=-1)[..., None, None]
    falloff = mu_0 / (4 * math.pi) / distance**3
    gradient = mixed + mixed.swapaxes(-1, -2) + along * (np.eye(3) - 5 * radial)
    return 3 * falloff / distance * gradient, falloff * (3 * radial - np.eye(3))


def cross_matrix(vector: Array) -> Array:
    """The matrix [v]× for which [v]× w = v × w; one for each vector of a stack."""
    return np.cross(np.eye(3), vector[..., None, :])
