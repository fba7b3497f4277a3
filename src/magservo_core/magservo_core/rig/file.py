"""Reading and writing rig files."""

from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import Field

from magservo_core.errors import InputError
from magservo_core.files import replacing
from magservo_core.rig.arm import Arm
from magservo_core.rig.board import Board
from magservo_core.rig.twin import Twin
from magservo_core.rig.workspace import Tool, Workspace
from magservo_core.settings import Settings

TWIN_RIG = Path(__file__).with_name("twin.yaml")


class Rig(Settings):
    """One set-up. It is simulated if, and only if, it has a `twin` section."""

    version: Literal[1] = Field(1, description="Format version.")
    name: str = Field("rig", pattern=r"^[A-Za-z]\w{0,39}$", description="Names its ROS namespace.")
    board: Board = Board()
    tool: Tool = Tool()
    arm: Arm = Arm()
    workspace: Workspace | None = None
    servo: dict[str, Any] = Field({}, description="Controller settings to override.")
    twin: Twin | None = None

    @property
    def simulated(self) -> bool:
        return self.twin is not None


def load_rig(path: str | Path = TWIN_RIG) -> Rig:
    """Read a rig file; by default, the twin's."""
    try:
        values = yaml.safe_load(Path(path).read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read the rig file {path}: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} is not a rig file: expected sections such as 'board:'.")
    return Rig.parse(values, str(path))


def save_rig(rig: Rig, path: Path, overwrite: bool = False) -> None:
    """Write the settings that differ from their defaults."""
    values = {"version": rig.version} | rig.model_dump(mode="json", exclude_defaults=True)
    with replacing(path, overwrite) as draft:
        draft.write_text(yaml.safe_dump(values, sort_keys=False, default_flow_style=None))
