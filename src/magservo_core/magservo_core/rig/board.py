"""The `board` section of a rig file."""

import re
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator, model_validator

from magservo_core.arrays import Array
from magservo_core.settings import Settings

TESLA_PER_UNIT = {
    "tesla": 1.0,
    "millitesla": 1e-3,
    "microtesla": 1e-6,
    "gauss": 1e-4,
    "milligauss": 1e-7,
}
_OTHER_NAMES = {
    "t": "tesla",
    "mt": "millitesla",
    "ut": "microtesla",
    "µt": "microtesla",  # the micro sign
    "μt": "microtesla",  # the Greek letter
    "g": "gauss",
    "mg": "milligauss",
    "count": "counts",
    "text": "csv",
    "firewater": "csv",
}
_AXIS = re.compile(r"([+-]?)([xyz])")
_Extra = Annotated[int, Field(ge=0, le=256)]


class Binary(Settings):
    """A binary frame of fixed length: header, numbers, terminator."""

    header: str = Field("", max_length=48, description='Opening bytes in hex, such as "AA 55".')
    terminator: str = Field("", max_length=48, description='Closing bytes, such as "0D 0A".')
    number: Literal["int16", "int32", "float32", "float64"] = Field(
        "float32", description="Type of each number."
    )
    byte_order: Literal["little", "big"] = Field("little", description="Order of a number's bytes.")
    extra_bytes: tuple[_Extra, _Extra] = Field(
        (0, 0), description="Bytes to skip before and after the numbers, such as a checksum."
    )

    @field_validator("header", "terminator", mode="before")
    @classmethod
    def _is_hex(cls, text: Any) -> str:
        try:
            return bytes.fromhex(text).hex(" ")
        except (TypeError, ValueError):
            raise ValueError('expected pairs of hex digits in quotes, such as "AA 55"') from None

    @model_validator(mode="after")
    def _can_be_found(self) -> "Binary":
        if not self.header and not self.terminator:
            raise ValueError("give a header or a terminator, or nothing shows where a frame starts")
        return self


class Board(Settings):
    """The magnetometer array and its serial link."""

    rows: int = Field(4, ge=1, le=16, description="Rows of chips; chip k = row * cols + col.")
    cols: int = Field(4, ge=1, le=16, description="Columns of chips.")
    pitch: float = Field(0.06, gt=0, le=0.5, description="Distance between chips, in metres.")
    format: Literal["csv", "justfloat", "binary", "topic"] = Field(
        "csv", description="Wire format; `topic` if your own node publishes the frames."
    )
    unit: Literal["tesla", "millitesla", "microtesla", "gauss", "milligauss", "counts"] = Field(
        "gauss", description="Unit of the numbers on the wire."
    )
    counts_per_gauss: float = Field(
        1711.0, gt=0, description="For the unit `counts`. A LIS3MDL at ±16 G has 1711."
    )
    port: str | None = Field(None, description="Serial device.")
    baud: int = Field(115200, ge=300, le=12_000_000, description="Bits a second on the wire.")
    rate: float = Field(20.0, gt=0, le=1000, description="Frames a second.")
    values: tuple[str, ...] = Field(
        ("x", "y", "z"),
        max_length=16,
        description="The numbers sent for each chip. Those not named x, y or z are skipped.",
    )
    extra: tuple[_Extra, _Extra] = Field(
        (0, 0), description="Numbers to skip before and after the chips, such as a counter."
    )
    order: tuple[int, ...] | None = Field(
        None, description="The chip that is sent first, second and so on. By default 0, 1, 2, …"
    )
    axes: tuple[str, ...] = Field(
        ("x y z",),
        description="The chip's axes that point along the board's x, y and z, such as `-y x z`: "
        "one entry for all chips, or one for each in the order sent.",
    )
    binary: Binary | None = Field(None, description="The frame, for the format `binary`.")
    full_scale: float = Field(16e-4, gt=0, description="Largest field a chip reads, in tesla.")
    delay: float = Field(0.0, ge=0, le=2, description="Age of a frame on arrival, in seconds.")
    surface: float | None = Field(
        None, description="Height of the board's top in the arm's frame, in metres."
    )

    @field_validator("format", "unit", mode="before")
    @classmethod
    def _by_any_name(cls, name: Any) -> Any:
        if not isinstance(name, str):
            return name
        return _OTHER_NAMES.get(name.lower(), name.lower())

    @field_validator("values")
    @classmethod
    def _name_each_axis_once(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(name.lower() for name in values)
        if any(names.count(axis) != 1 for axis in "xyz"):
            raise ValueError("name each of x, y and z once, as in [temperature, x, y, z]")
        return names

    @field_validator("axes", mode="before")
    @classmethod
    def _as_one_entry(cls, axes: Any) -> Any:
        if isinstance(axes, list | tuple) and all(_AXIS.fullmatch(str(a).lower()) for a in axes):
            axes = " ".join(axes)  # written as [-y, x, z]
        return (axes,) if isinstance(axes, str) else axes

    @field_validator("axes")
    @classmethod
    def _are_permutations(cls, axes: tuple[str, ...]) -> tuple[str, ...]:
        for entry in axes:
            _axis_matrix(entry)
        return axes

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> "Board":
        if self.order is not None and sorted(self.order) != list(range(self.sensors)):
            raise ValueError(f"order must name each chip from 0 to {self.sensors - 1} once")
        if len(self.axes) not in (1, self.sensors):
            raise ValueError(f"axes has {len(self.axes)} entries; give 1 or {self.sensors}")
        if (self.format == "binary") != (self.binary is not None):
            raise ValueError("`format: binary` and a `binary:` section go together")
        return self

    @property
    def sensors(self) -> int:
        return self.rows * self.cols

    @property
    def scale(self) -> float:
        """Tesla for each unit on the wire."""
        if self.unit == "counts":
            return TESLA_PER_UNIT["gauss"] / self.counts_per_gauss
        return TESLA_PER_UNIT[self.unit]

    def layout(self) -> Array:
        """Nominal chip positions, (sensors, 3), from the board's centre; x runs along a row."""
        row, col = np.divmod(np.arange(self.sensors), self.cols)
        grid = np.stack([col - (self.cols - 1) / 2, row - (self.rows - 1) / 2, 0 * row], axis=1)
        return self.pitch * grid

    def mountings(self) -> Array:
        """For each chip in the order sent, the matrix from its own axes to the board's."""
        matrices = np.array([_axis_matrix(entry) for entry in self.axes])
        return np.broadcast_to(matrices, (self.sensors, 3, 3))


def _axis_matrix(entry: str) -> Array:
    terms = _AXIS.findall(entry.lower())
    if sorted(axis for _, axis in terms) != list("xyz") or _AXIS.sub("", entry.lower()).strip(" ,"):
        raise ValueError(f"{entry!r} must name x, y and z once each, as in '-y x z'")
    return np.array([float(f"{sign}1") * np.eye(3)["xyz".index(axis)] for sign, axis in terms])
