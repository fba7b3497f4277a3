"""Delimited text as people save it: any usual separator, decimal commas, a title, blank rows."""

import csv
import itertools
import math
import re
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np

from magservo_core.arrays import Array
from magservo_core.errors import InputError

MAX_BYTES = 2**31
MAX_LINE = 2**20
MAX_TITLE_LINES = 100
_SEPARATORS = ",;\t| "
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # but not a spreadsheet's #REF! or #N/A
_UNIT = re.compile(r"[(\[]([^()\[\]]*)[)\]]$")


class Sheet:
    """The rows under the first line that names all the `required` columns."""

    def __init__(self, path: Path, file: TextIO, required: Sequence[str]) -> None:
        self.path = path
        self._lines = iter(lambda: file.readline(MAX_LINE), "")
        self._header_line, self._separator, self._header = self._find_header(required)
        self.names = [_name(cell) for cell in self._header]
        """The columns, in lower case and without spaces, underscores or units."""

    def check_unit(self, names: Sequence[str], *spellings: str) -> None:
        """Refuse columns whose heading, such as `x [mm]`, names another unit."""
        for column in self._columns(names):
            unit = _UNIT.search(self._header[column].strip())
            if unit and unit[1].strip().lower() not in spellings:
                raise InputError(
                    f"{self.path}: the column {self._header[column]!r} is in {unit[1]}. "
                    f"Convert it to {spellings[0]}."
                )

    def read(self, names: Sequence[str], label: str | None = None) -> tuple[Array, list[str]]:
        """The numbers in the named columns, with NaN for a blank, and the text under `label`."""
        columns = self._columns(names)
        labelled = self._columns([label] if label else [])
        needed, width = max(columns + labelled) + 1, len(self._header)
        values, labels = array("d"), []
        self.line_numbers: list[int] = []
        rows = _split(self._lines, self._separator)
        for line, cells in enumerate(rows, self._header_line + 1):
            text = "".join(cells).strip()
            if not text or _COMMENT.match(text) or cells == self._header:
                continue
            if len(cells) < needed or "".join(cells[width:]).strip():
                raise InputError(
                    f"{self.path}, line {line}: it has {len(cells)} cells, and the header has "
                    f"{width}. Mend or remove the line; with decimal commas, separate by ';'."
                )
            try:
                values.extend([float(cells[column]) for column in columns])
            except ValueError:
                values.extend([self._number(cells[column], line, column) for column in columns])
            labels += [cells[column].strip() for column in labelled]
            self.line_numbers.append(line)
        if not values:
            raise InputError(f"{self.path} has a header but no rows.")
        return np.array(values).reshape(-1, len(columns)), labels

    def _number(self, cell: str, line: int, column: int) -> float:
        try:
            return float(cell.replace(",", ".").replace("−", "-"))
        except ValueError:
            if cell.strip().lower() in _MISSING:
                return math.nan
            raise InputError(
                f"{self.path}, line {line}: {cell!r:.40} in the column '{self.names[column]}' is "
                "not a number. Correct it, or leave the cell empty."
            ) from None

    def _columns(self, names: Sequence[str]) -> list[int]:
        for name in names:
            if self.names.count(name) != 1:
                fault = "is missing" if name not in self.names else "is there more than once"
                raise InputError(f"{self.path}: the column '{name}' {fault}. Mend the header.")
        return [self.names.index(name) for name in names]

    def _find_header(self, required: Sequence[str]) -> tuple[int, str, list[str]]:
        missing = list(required)
        for line, text in enumerate(itertools.islice(self._lines, MAX_TITLE_LINES), 1):
            for separator in _SEPARATORS:
                cells = next(_split(iter([text.lstrip("# ")]), separator), [])
                names = {_name(cell) for cell in cells}
                missing = min(missing, [name for name in required if name not in names], key=len)
                if not missing:
                    return line, separator, cells
        raise InputError(
            f"{self.path} has no header with the columns {', '.join(missing)}. Expected CSV text "
            f"in UTF-8, with a line that names {', '.join(required)}."
        )


@contextmanager
def open_sheet(path: Path, required: Sequence[str]) -> Iterator[Sheet]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than 2 GB. Split it, or thin it out.")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            yield Sheet(path, file, required)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except csv.Error as error:
        raise InputError(f"{path} is not CSV text in UTF-8 ({error}). Save it as such.") from None


def _split(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        return (line.split() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _name(cell: str) -> str:
    return re.sub(r"[\s_\"']", "", _UNIT.sub("", cell.strip())).lower()
