"""What belongs to one rig: its model, background, named targets and paths, and runs."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from magservo_core.arrays import Array, as_array
from magservo_core.errors import InputError
from magservo_core.files import read_archive, write_archive
from magservo_core.rig import TWIN_RIG, load_rig
from magservo_core.target import Target

VERSION = 1


@dataclass(frozen=True, eq=False)
class Taught:
    """A target or a path, as raw frames, so that it outlives any model."""

    frames: Array
    """(waypoints, n, sensors, 3) Raw tesla, with NaN for an invalid chip."""
    poses: Array
    """(waypoints, 7) Where the arm said it was. For scoring and drawing, never for control."""
    background: Array | None = None
    """(sensors, 3) The background of the time when it was taught."""
    tool_frame: Array | None = None
    """(7,) The tool point in the flange's frame at that time."""

    @property
    def targets(self) -> list[Target]:
        """All that the controller gets to see."""
        return [Target(frames, self.background) for frames in self.frames]


class Store:
    """The folder of a rig's data: `lab.magservo` beside `lab.yaml`.

    The built-in twin's rig file lies inside the installed package, so its folder is
    `$MAGSERVO_HOME/twin`, by default `~/.local/share/magservo/twin`.
    """

    def __init__(self, rig_path: str | Path = TWIN_RIG) -> None:
        self.rig_path = Path(rig_path).resolve()
        self.rig = load_rig(rig_path)
        if self.rig_path == TWIN_RIG.resolve():
            home = os.environ.get("MAGSERVO_HOME") or Path.home() / ".local/share/magservo"
            self.root = Path(home) / "twin"
        else:
            self.root = self.rig_path.with_suffix(".magservo")

    @property
    def model_path(self) -> Path:
        """Where the rig's own model belongs, whether or not there is one yet."""
        return self.root / "model.npz"

    def find_model(self, shipped: Path) -> Path:
        """The rig's own model. Only a simulated rig may fall back on the `shipped` one."""
        if self.model_path.exists():
            return self.model_path
        if self.rig.simulated:
            return shipped
        raise InputError(
            f"The rig '{self.rig.name}' has no model of its own. Collect data, then run "
            f"`magservo train DATA -o {self.model_path}`."
        )

    def background(self) -> Array | None:
        """The magnet-free field, (sensors, 3), or None if it has not been taken."""
        path = self.root / "background.npz"
        if not path.exists():
            return None
        return _required(self._read(path, "background"), "field", self._frame_shape, path)

    def save_background(self, field: Array) -> None:
        """Replace the background. Targets and recordings keep the one of their own time."""
        self._write(self.root / "background.npz", "background", {"field": field}, overwrite=True)

    def names(self) -> list[str]:
        """The targets and paths that have been taught."""
        return sorted(path.stem for path in (self.root / "taught").glob("[!.]*.npz"))

    def taught_path(self, name: str) -> Path:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise InputError(
                f"{name!r} cannot name a target: use up to 64 letters, digits, '_', '-' and '.', "
                "and start with a letter or a digit."
            )
        return self.root / "taught" / f"{name}.npz"

    def taught(self, name: str) -> Taught:
        path = self.taught_path(name)
        if not path.exists():
            raise InputError(
                f"The rig '{self.rig.name}' has no target or path named '{name}' (it has: "
                f"{', '.join(self.names()) or 'none'}). Run `magservo teach {name}` first."
            )
        arrays = self._read(path, "target")
        frames = _required(arrays, "frames", (None, None, *self._frame_shape), path)
        return Taught(
            frames,
            _required(arrays, "poses", (len(frames), 7), path),
            _optional(arrays, "background", self._frame_shape, path),
            _optional(arrays, "tool_frame", (7,), path),
        )

    def save_taught(self, name: str, taught: Taught, overwrite: bool = False) -> None:
        arrays = {key: value for key, value in vars(taught).items() if value is not None}
        self._write(self.taught_path(name), "target", arrays, overwrite)

    def new_run(self, label: str) -> Path:
        """Make an empty folder for a run: `runs/0001-label`, numbered upwards."""
        runs = self.root / "runs"
        try:
            path = runs / f"{max(self._runs(), default=0) + 1:04d}-{label}"
            path.mkdir(parents=True)
        except OSError as error:
            raise InputError(f"Cannot write in {runs}: {error.strerror}.") from error
        return path

    def latest_run(self) -> Path:
        runs = self._runs()
        if not runs:
            raise InputError(f"{self.root} holds no runs. Run `magservo evaluate` first.")
        return runs[max(runs)]

    def _runs(self) -> dict[int, Path]:
        numbered = ((path.name.partition("-")[0], path) for path in self.root.glob("runs/*"))
        return {int(number): path for number, path in numbered if number.isdecimal()}

    @property
    def _frame_shape(self) -> tuple[int, int]:
        return self.rig.board.sensors, 3

    def _write(self, path: Path, kind: str, arrays: dict[str, Array], overwrite: bool) -> None:
        header = {"simulated": self.rig.simulated, "sensors": self.rig.board.sensors}
        write_archive(path, kind, VERSION, header, arrays, overwrite)

    def _read(self, path: Path, kind: str) -> dict[str, NDArray[Any]]:
        header, arrays = read_archive(path, kind, VERSION)
        for key, value in ("simulated", self.rig.simulated), ("sensors", self.rig.board.sensors):
            if header.get(key) != value:
                raise InputError(
                    f"{path} comes from another rig: it has {key} = {header.get(key)}, and "
                    f"'{self.rig.name}' has {key} = {value}. Take the {kind} again on this rig."
                )
        return arrays


def _required(
    arrays: dict[str, NDArray[Any]], key: str, shape: tuple[int | None, ...], path: Path
) -> Array:
    return as_array(arrays.get(key, np.nan), shape, f"{path} is damaged: '{key}'")


def _optional(
    arrays: dict[str, NDArray[Any]], key: str, shape: tuple[int | None, ...], path: Path
) -> Array | None:
    return _required(arrays, key, shape, path) if key in arrays else None
