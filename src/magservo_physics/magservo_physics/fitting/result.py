"""A fitted twin, and what it says about the rig that was recorded."""

from dataclasses import dataclass

import numpy as np

from magservo_core.arrays import MICROTESLA, MM, Array, Indices, Mask
from magservo_physics.fitting.geometry import Geometry

SILENT = 0.2  # a chip with less gain than this does not see the magnets
MISPLACED = 3 * MM
# The physics explains the data if the residual is within either of these.
NOISE_ALLOWED = 2.0  # times the noise
SHARE_ALLOWED = 0.01  # of the signal
SHARE_TO_JUDGE = 0.1  # a fit that is poorer than this says nothing about single chips


@dataclass(frozen=True, eq=False)
class Fit:
    """reading = response · field + offset for each chip, with the field from `geometry`."""

    geometry: Geometry
    responses: Array
    """(sensors, 3, 3)"""
    offsets: Array
    """(sensors, 3) Tesla, with the ambient field in them."""
    fitted: Mask
    """(sensors,) False for a chip that gave no usable readings."""
    slots: Indices
    """(sensors,) The place on the grid at which each chip was found."""
    grid: Array
    """(sensors, 3) The nominal places."""
    residual: float
    """RMS of reading less prediction, in tesla."""
    floor: Array
    """(3,) The white noise in the residual along a chip's x, y and z, in tesla."""
    signal: float
    """RMS of the readings about their means, in tesla."""

    def reading(self, tools: Array) -> Array:
        """Predicted raw tesla, (n, sensors, 3), for tool poses (n, 7)."""
        sensed = self.geometry.field(tools) @ self.responses.swapaxes(1, 2)
        return sensed.swapaxes(0, 1) + self.offsets

    @property
    def noise(self) -> float:
        return float(np.sqrt(np.mean(self.floor**2)))

    @property
    def explained(self) -> bool:
        """Whether dipoles over this board account for the data."""
        close = self.residual < max(NOISE_ALLOWED * self.noise, SHARE_ALLOWED * self.signal)
        return close and self.residual < self.signal / 2  # noise alone is not an explanation

    @property
    def swapped(self) -> dict[int, int]:
        """Chips found at another chip's place, each with the number of that place."""
        elsewhere = self.fitted & (self.slots != np.arange(len(self.slots)))
        return {int(chip): int(self.slots[chip]) for chip in np.flatnonzero(elsewhere)}

    @property
    def flipped(self) -> dict[int, str]:
        """Chips whose axes differ from most chips', each with the board axes that it reads."""
        axes = {int(chip): _axes(self.responses[chip]) for chip in np.flatnonzero(self.fitted)}
        usual = max(axes.values(), key=list(axes.values()).count)
        return {chip: found for chip, found in axes.items() if found != usual}

    @property
    def misplaced(self) -> dict[int, float]:
        """Chips that lie well off the grid, each with its distance in metres."""
        gaps = np.linalg.norm(self.geometry.chips - self.grid[self.slots], axis=1)
        return {int(chip): float(gaps[chip]) for chip in np.flatnonzero(gaps > MISPLACED)}

    def describe(self) -> list[str]:
        """Sentences for the person whose rig this is."""
        lines = [
            f"The physical fit leaves {self.residual / MICROTESLA:.2f} µT RMS, against "
            f"{self.noise / MICROTESLA:.2f} µT of noise and {self.signal / MICROTESLA:.1f} µT of "
            "signal."
        ]
        if not self.explained:
            lines.append(
                "The physics does not explain the data. Look for steel or another magnet near the "
                "board or the tool, and check board.pitch and tool.magnets in the rig file."
            )
        if self.residual < SHARE_TO_JUDGE * self.signal:
            lines += self._odd_chips()
        if not self.fitted.all():
            unfitted = np.flatnonzero(~self.fitted).tolist()
            lines.append(f"Chips that gave no usable readings: {_listed(unfitted)}.")
        return lines

    def _odd_chips(self) -> list[str]:
        lines = [
            f"Chip {chip} looks swapped: it reads the field at place {slot}."
            for chip, slot in self.swapped.items()
        ]
        lines += [
            f"Chip {chip} looks flipped or turned: its x, y, z read the board's {axes}."
            for chip, axes in self.flipped.items()
        ]
        if self.explained and self.misplaced:  # a poor fit bends the grid to suit itself
            lines.append(
                f"Chips off the grid, by up to {max(self.misplaced.values()) / MM:.1f} mm: "
                f"{_listed(list(self.misplaced))}. If that is most of them, check board.pitch."
            )
        return lines


def _axes(response: Array) -> str:
    """The signed board axis that each row of a response mostly reads, such as '+x, -y, -z'."""
    nearest = np.abs(response).argmax(axis=1)
    return ", ".join(
        ("+" if row[axis] > 0 else "-") + "xyz"[axis]
        for row, axis in zip(response, nearest, strict=True)
    )


def _listed(chips: list[int]) -> str:
    return ", ".join(map(str, chips))
