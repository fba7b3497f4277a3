"""What every benchmark returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure

Table = dict[str, dict[str, Any]]
"""Row name, then column name. Units are in the column names."""
Announce = Callable[[str], None]
"""Told what is about to be measured."""


@dataclass
class Results:
    """Tables by title and figures by file name."""

    seeds: Sequence[int]
    tables: dict[str, Table] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    measured: list[str] = field(default_factory=list)
    """The titles of the tables that come from real measurements. All others are simulated."""
