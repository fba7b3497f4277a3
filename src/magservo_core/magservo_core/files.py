"""Writing files so that nothing is lost, and the versioned archive that stored data lives in."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from magservo_core.errors import InputError

MAX_ARCHIVE_BYTES = 2**31


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse to replace a file by accident. Call it before long work, too."""
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or pass --force.")


@contextmanager
def replacing(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only once it is whole."""
    check_free(path, overwrite)
    draft = path.with_name(f".{path.stem}.{os.getpid()}.draft{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def write_archive(
    path: Path,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    overwrite: bool = False,
) -> None:
    """Store arrays and a JSON header as an `.npz` file that holds no pickle."""
    text = json.dumps({"kind": kind, "version": version, **header})
    contents: dict[str, Any] = {"header": np.array(text), **arrays}
    with replacing(path, overwrite) as draft, draft.open("wb") as file:
        np.savez(file, **contents)


def read_archive(
    path: Path, kind: str, version: int
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """Read the header and arrays that `write_archive` stored, checking kind and version."""
    try:
        with zipfile.ZipFile(path) as listing:
            size = sum(entry.file_size for entry in listing.infolist())
        if size > MAX_ARCHIVE_BYTES:
            raise ValueError("it unpacks to more than 2 GB")
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = dict(json.loads(str(arrays.pop("header"))))
        found_kind, found_version = header.pop("kind"), header.pop("version")
    except OSError as error:
        raise InputError(f"Cannot read the {kind} file {path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged or is not a MagServo {kind} file ({error}). "
            "Restore it or make it again."
        ) from None
    if found_kind != kind:
        raise InputError(f"{path} holds a {found_kind}, but a {kind} was expected.")
    if found_version != version:
        raise InputError(
            f"{path} has {kind} format version {found_version}, and this MagServo reads version "
            f"{version}. Upgrade MagServo."
        )
    return header, arrays
