"""Print docs/settings.md, from the settings classes. A test keeps the page equal to this.

./run exec python tools/settings_page.py > docs/settings.md
"""

from collections.abc import Iterator
from typing import Any

from magservo_control.settings import PROFILES, ServoSettings
from magservo_core.rig import Rig
from magservo_core.settings import Settings
from magservo_model.training.settings import TrainSettings

INTRO = """\
# Settings

<!-- Written by tools/settings_page.py. Change the settings classes, then run it again. -->

Every setting, with its default and its bounds. Units are metres, radians, seconds and tesla. A
[rig file](formats.md#rig-files) needs only what differs from the defaults; for training and for
`doctor`, this is enough:

```yaml
board: {rows: 4, cols: 4, pitch: 0.06, format: csv, unit: gauss}
tool: {magnets: 2}
```

A change under `servo` applies from the next goal. Any other needs the nodes restarted.
"""
SERVO = """\
Set these under `servo` in the rig file, or pass them to `Servo` as `settings`. On a rig, the step
limits and the timing start from its `arm` and `board` sections. The `paper` profile starts from
{}.\
"""
TRAINING = """\
`magservo train` has options for `seed`, `effort` and `device`. Pass the others to
`magservo_model.training.train` as `TrainSettings`.\
"""
SIGNS = {"exclusiveMinimum": ">", "minimum": "≥", "exclusiveMaximum": "<", "maximum": "≤"}


def page() -> str:
    paper = ", ".join(f"`{key}: {value}`" for key, value in PROFILES["paper"].items())
    parts = [
        INTRO,
        *sections(Rig, "Top level"),
        *sections(ServoSettings, "servo", SERVO.format(paper)),
        *sections(TrainSettings, "Training", TRAINING),
    ]
    return "\n".join(parts)


def sections(settings: type[Settings], title: str, note: str = "") -> Iterator[str]:
    schema = settings.model_json_schema()
    yield from _sections(schema, schema.get("$defs", {}), title, note)


def _sections(
    schema: dict[str, Any], parts: dict[str, Any], title: str, note: str = "", prefix: str = ""
) -> Iterator[str]:
    rows, nested = ["| Setting | Default | Allowed | Meaning |", "|---|---|---|---|"], {}
    for name, field in schema["properties"].items():
        if part := _part(field):
            nested[prefix + name] = parts[part]
        if "description" in field:
            default = (
                "required" if name in schema.get("required", ()) else _show(field.get("default"))
            )
            rows.append(f"| `{name}` | {default} | {_allowed(field)} | {field['description']} |")
    note = note or schema["description"].partition("\n\n")[0]
    yield f"## {title}\n\n{note}\n\n" + "\n".join(rows) + "\n"
    for name, part_schema in nested.items():
        yield from _sections(part_schema, parts, name, prefix=f"{name}.")


def _part(field: dict[str, Any]) -> str | None:
    """The name of the settings class that a field holds, one or several of."""
    field = field.get("anyOf", field.get("allOf", [field]))[0]
    return field.get("items", field).get("$ref", "").rpartition("/")[2] or None


def _allowed(field: dict[str, Any]) -> str:
    field = field.get("anyOf", [field])[0]
    if choices := field.get("enum", [field["const"]] if "const" in field else []):
        return ", ".join(f"`{choice}`" for choice in choices)
    if "prefixItems" in field:
        items = field["prefixItems"]
        return f"{len(items)} × ({_allowed(items[0])})".replace("(number)", "number")
    if "items" in field:
        return f"list, each {_allowed(field['items'])}"
    bounds = ", ".join(f"{sign} {_show(field[key])}" for key, sign in SIGNS.items() if key in field)
    kind = {"string": "text", "object": "section"}.get(
        field.get("type", "object"), field.get("type")
    )
    return f"{kind} {bounds}".strip()


def _show(value: Any) -> str:
    if value in (None, "", [], {}):
        return "none"
    if isinstance(value, list):
        return "[" + ", ".join(map(_show, value)) + "]"
    if isinstance(value, str):
        return f"`{value}`"
    return f"{value:.4g}" if isinstance(value, float) else str(value).lower()


if __name__ == "__main__":
    print(page(), end="")
