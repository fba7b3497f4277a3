"""The `twin` section of a rig file: the physical truth that the simulator runs.

Nothing on the control path reads it.
"""

from typing import Literal

from pydantic import Field

from magservo_core.arrays import DEG, MICROTESLA, MM
from magservo_core.settings import PoseTuple, Settings, Vector


class Magnet(Settings):
    """An axially magnetised cylinder, or a point dipole if it has no size."""

    position: Vector = Field(description="Centre, in metres, in the frame that carries it.")
    moment: Vector = Field(description="Magnetic moment, in A m², in the same frame.")
    size: tuple[float, float] | None = Field(None, description="Diameter and height, in metres.")
    mount: Literal["tool", "wrist", "world"] = Field(
        "tool", description="A wrist magnet follows the tool but for its spin."
    )


class Iron(Settings):
    """A piece of soft iron, fixed in the arm's frame, in which the field induces a dipole."""

    position: Vector = Field(description="Centre, in metres, in the arm's frame.")
    volume: Vector = Field(description="Moment per unit of H along x, y and z, in m³.")


class Chip(Settings):
    """One magnetometer: reading = response · field + offset, in the board's axes."""

    position: Vector = Field(description="Place on the board, in metres.")
    response: tuple[Vector, Vector, Vector] = Field(description="Gain and alignment, by rows.")
    offset: Vector = Field(description="Reading in no field, in tesla.")


class Twin(Settings):
    """A simulated board, tool and arm."""

    board_pose: PoseTuple = Field(description="The board's centre in the arm's frame.")
    magnets: tuple[Magnet, ...] = Field(description="Every magnet near the board.")
    iron: tuple[Iron, ...] = Field((), description="Steel near the board.")
    chips: tuple[Chip, ...] | None = Field(
        None, description="Each chip. If absent, they are drawn from the four settings below."
    )
    seed: int = Field(0, ge=0, description="Picks the chips' errors, and so names one board.")
    gain_error: float = Field(0.018, ge=0, description="Standard deviation of a gain.")
    offset_error: float = Field(10 * MICROTESLA, ge=0, description="That of an offset, in tesla.")
    misalignment: float = Field(1 * DEG, ge=0, description="That of a chip's tilt about each axis.")
    ambient: Vector = Field(
        (20e-6, 2e-6, -44e-6), description="Earth's field in the arm's frame, in tesla."
    )
    noise: Vector = Field(
        (0.32e-6, 0.32e-6, 0.41e-6), description="Noise of a chip's x, y and z, in tesla."
    )
    resolution: float = Field(1e-4 / 1711, gt=0, description="One count, in tesla.")
    scatter: tuple[float, float] = Field(
        (0.015 * MM, 1e-4), description="How far a move lands off, per axis: metres, radians."
    )
    grid: tuple[float, float] = Field(
        (1e-6, 1e-3), description="What the arm rounds poses to: metres, radians."
    )
    backlash: float = Field(0.0, ge=0, description="Play that the arm does not report, in metres.")
