"""A twin of one's own, for runs that must not meet any other."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from magservo_core.rig import load_rig, save_rig, update_rig


@contextmanager
def scratch_twin(**changes: dict[str, Any]) -> Iterator[Path]:
    """A temporary copy of the twin's rig file, with its own namespace, devices and store.

    `changes` are settings by section, as in `board={"rate": 100}`.
    """
    with tempfile.TemporaryDirectory(prefix="magservo-") as folder:
        path = Path(folder) / "twin.yaml"
        save_rig(load_rig().replace(name=f"twin_{secrets.token_hex(4)}"), path)
        update_rig(path, changes)
        yield path
