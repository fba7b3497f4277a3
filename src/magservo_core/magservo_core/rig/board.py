"""The `board` section of a rig file."""

import numpy as np
from pydantic import Field

from magservo_core.arrays import Array
from magservo_core.settings import Settings


class Board(Settings):
    """The magnetometer array and its serial link."""

    rows: int = Field(4, ge=1, le=16, description="Rows of chips; chip k = row * cols + col.")
    cols: int = Field(4, ge=1, le=16, description="Columns of chips.")
    pitch: float = Field(0.06, gt=0, le=0.5, description="Distance between chips, in metres.")
    format: str = Field("csv", description="Wire format.")
    unit: str = Field("gauss", description="Unit of the numbers on the wire.")
    port: str | None = Field(None, description="Serial device.")
    rate: float = Field(20.0, gt=0, le=1000, description="Frames a second.")
    full_scale: float = Field(16e-4, gt=0, description="Largest field a chip reads, in tesla.")
    delay: float = Field(0.0, ge=0, le=2, description="Age of a frame on arrival, in seconds.")
    surface: float | None = Field(
        None, description="Height of the board's top in the arm's frame, in metres."
    )

    @property
    def sensors(self) -> int:
        return self.rows * self.cols

    def layout(self) -> Array:
        """Nominal chip positions, (sensors, 3), from the board's centre; x runs along a row."""
        row, col = np.divmod(np.arange(self.sensors), self.cols)
        grid = np.stack([col - (self.cols - 1) / 2, row - (self.rows - 1) / 2, 0 * row], axis=1)
        return self.pitch * grid
