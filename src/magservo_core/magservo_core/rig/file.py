"""Reading and writing rig files."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, get_origin

from pydantic import Field, model_validator
from ruamel.yaml import YAML, CommentedMap, YAMLError
from ruamel.yaml.constructor import DuplicateKeyError

from magservo_core.errors import InputError
from magservo_core.files import replacing
from magservo_core.plausible import MAX_POSITION
from magservo_core.rig.arm import Arm
from magservo_core.rig.board import Binary, Board
from magservo_core.rig.twin import Magnet, Twin
from magservo_core.rig.workspace import Tool, Workspace
from magservo_core.settings import Settings

TWIN_RIG = Path(__file__).with_name("twin.yaml")
MAX_BYTES = 2**18
_UNITS = "Units are metres, radians, seconds and tesla: 60 mm is 0.06, and 20° is 0.349."
_CHOICES = {
    name
    for section in (Arm, Binary, Board, Magnet)
    for name, field in section.model_fields.items()
    if get_origin(field.annotation) is Literal
}


class Rig(Settings):
    """One set-up. It is simulated if, and only if, it has a `twin` section."""

    version: Literal[1] = Field(1, description="Format version.")
    name: str = Field(
        "rig",
        pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$",
        description="Names its ROS namespace: a letter, then letters, digits or underscores.",
    )
    board: Board = Board()
    tool: Tool = Tool()
    arm: Arm = Arm()
    workspace: Workspace | None = None
    servo: dict[str, Any] = Field({}, description="Controller settings to override.")
    twin: Twin | None = None

    @model_validator(mode="after")
    def _places_are_in_metres(self) -> "Rig":
        places = {
            "board.surface": [self.board.surface or 0],
            "workspace.centre": self.workspace.centre[:3] if self.workspace else [],
            "arm.park": [value for pose in self.arm.park for value in pose[:3]],
        }
        for name, values in places.items():
            if any(abs(value) > MAX_POSITION for value in values):
                raise ValueError(f"{name} looks like mm. Give it in metres")
        return self

    @property
    def simulated(self) -> bool:
        return self.twin is not None


def load_rig(path: str | Path = TWIN_RIG) -> Rig:
    """Read a rig file; by default, the twin's."""
    return _parse(_read(Path(path), YAML(typ="safe", pure=True)), path)


def save_rig(rig: Rig, path: Path, overwrite: bool = False) -> None:
    """Write the settings that were given, each under its description."""
    lines = [f"# A MagServo rig. {_UNITS}", *_commented(rig.replace(version=rig.version))]
    with replacing(path, overwrite) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")


def update_rig(path: Path, changes: Mapping[str, Mapping[str, Any]]) -> Rig:
    """Change settings in place, such as `{"arm": {"settle": 0.2}}`, keeping the file's comments."""
    if path.resolve() == TWIN_RIG.resolve():
        raise InputError("The built-in twin's rig file stays as it is. Copy it, and pass --rig.")
    yaml = YAML()
    yaml.preserve_quotes, yaml.width, yaml.default_flow_style = True, 10_000, None
    document = _read(path, yaml)
    for section, settings in changes.items():
        section = _as_spelled(document, section)
        document[section] = document.get(section) or CommentedMap()
        for name, value in settings.items():
            document[section][_as_spelled(document[section], name)] = value
    rig = _parse(document, path)
    with replacing(path.resolve(), overwrite=True) as draft:
        yaml.dump(document, draft)
    return rig


def _read(path: Path, yaml: YAML) -> dict[Any, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is not a rig file: it is larger than 256 kB.")
        document = yaml.load(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the rig file {path}: {error.strerror}.") from None
    except DuplicateKeyError as error:
        raise InputError(
            f"{path}, line {error.problem_mark.line + 1}: {error.problem:.60}. Keep one of them."
        ) from None
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML in UTF-8: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} is not a rig file: expected sections such as 'board:'.")
    return document


def _parse(document: dict[Any, Any], path: str | Path) -> Rig:
    values = _lower_case(document, path)
    for section in "board", "tool", "arm", "servo", "twin":
        if values.get(section, {}) is None:  # a heading with nothing under it
            values[section] = {}
    try:
        return Rig.parse(values, str(path))
    except InputError as error:
        if "less than or equal" in str(error):
            raise InputError(f"{error}. Is it in mm or degrees? {_UNITS}") from None
        raise


def _lower_case(value: Any, path: str | Path) -> Any:
    """Keys, and values that are one of a few choices, in lower case."""
    if isinstance(value, list):
        return [_lower_case(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    lowered = {}
    for spelled, item in value.items():
        key = str(spelled).lower()
        if key in lowered:
            raise InputError(f"{path}: found duplicate key {key!r}. Keep one of them.")
        choice = key in _CHOICES and isinstance(item, str)
        lowered[key] = item.lower() if choice else _lower_case(item, path)
    return lowered


def _as_spelled(mapping: Mapping[Any, Any], key: str) -> Any:
    return next((spelled for spelled in mapping if str(spelled).lower() == key), key)


def _commented(settings: Settings, indent: str = "") -> Iterator[str]:
    values = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    for name, value in values.items():
        part = getattr(settings, name)
        if isinstance(part, Settings) and value:
            yield from ("", f"{indent}{name}:", *_commented(part, indent + "  "))
            continue
        if description := type(settings).model_fields[name].description:
            yield f"{indent}# {description}"
        if isinstance(value, list) and value and isinstance(value[0], list | dict):
            yield from (f"{indent}{name}:", *(f"{indent}  - {_flow(item)}" for item in value))
        else:
            yield f"{indent}{name}: {_flow(value)}"


def _flow(value: Any) -> str:
    """A value on one line. JSON is YAML, and its quotes keep text as text."""
    return json.dumps(value, ensure_ascii=False)
