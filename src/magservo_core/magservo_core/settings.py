"""The base of every settings class: frozen, validated, and the one source of keys and defaults."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from magservo_core.errors import InputError

Vector = tuple[float, float, float]
PoseTuple = tuple[float, float, float, float, float, float, float]
_S = TypeVar("_S", bound="Settings")


class Settings(BaseModel):
    """Unknown keys and values that are not finite are errors."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls: type[_S], values: Mapping[str, Any], source: str = "settings") -> _S:
        """Validate `values`, raising an `InputError` that names each bad field."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = "; ".join(_describe(problem) for problem in error.errors())
            raise InputError(f"{source}: {problems}") from None

    def replace(self: _S, **changes: Any) -> _S:
        """A validated copy with some fields changed."""
        kept = {name: getattr(self, name) for name in self.model_fields_set}
        return self.parse(kept | changes)


def _describe(problem: Mapping[str, Any]) -> str:
    field = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"{field} is not a setting; check its spelling or remove it"
    message = problem["msg"].removeprefix("Value error, ")
    if not isinstance(problem["input"], Mapping):
        message += f" (got {problem['input']!r:.60})"
    return f"{field}: {message}" if field else message
