"""The raw messages of a bag: MCAP or SQLite, compressed, split or never closed.

Each storage file is opened by itself, since a recorder that was killed leaves no metadata.yaml.
"""

import shutil
import sqlite3
import struct
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from magservo_core.errors import InputError, MagServoError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MCAP_MAGIC = b"\x89MCAP0\r\n"
_MCAP_RECORD = struct.Struct("<BQ")  # opcode, length
_MCAP_DATA_END = 0x0F
_MCAP_FOOTER = _MCAP_RECORD.pack(0x02, 20) + bytes(20) + _MCAP_MAGIC  # says: no index


class Bag:
    """An open bag."""

    def __init__(self, readers: list[McapReader | Sqlite3Reader]) -> None:
        self._readers = readers
        self.types: dict[str, str] = {}
        """Each topic's message type."""
        self.counts: Counter[str] = Counter()
        for connection in (each for reader in readers for each in reader.connections):
            self.types[connection.topic] = connection.msgtype
            self.counts[connection.topic] += connection.msgcount

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        """Topic, receipt time in nanoseconds and CDR bytes, as stored: not always in time order."""
        for reader in self._readers:
            wanted = [each for each in reader.connections if each.topic in topics]
            read = reader.messages_scan if isinstance(reader, McapReader) else reader.messages
            for connection, time, data in read(wanted):
                packed = data.startswith(_ZSTD_MAGIC)
                yield connection.topic, time, zstd.decompress(data) if packed else data


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.name == "metadata.yaml" or path.name.endswith(SUFFIXES)


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Open a bag's folder, or one of its files. The bag itself is never changed."""
    try:
        with ExitStack() as stack:
            readers: list[McapReader | Sqlite3Reader] = []
            for file in _storage_files(path):
                file = _readable(file, Path(stack.enter_context(TemporaryDirectory())))
                readers.append(McapReader(file) if file.suffix == ".mcap" else Sqlite3Reader(file))
                readers[-1].open()
                stack.callback(readers[-1].close)
            yield Bag(readers)
    except MagServoError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the bag {path}: {error.strerror}.") from None
    except Exception as error:  # damage surfaces as any error of four decoders
        raise InputError(
            f"The bag {path} is damaged ({error}). Restore it, or name only its sound files."
        ) from error


def _storage_files(path: Path) -> list[Path]:
    if path.name.endswith(SUFFIXES) and not path.is_dir():
        return [path]
    folder = path.parent if path.name == "metadata.yaml" else path
    files = sorted(
        file
        for file in folder.iterdir()
        if file.name.endswith(SUFFIXES) and not file.name.startswith(".")
    )
    if not files:
        raise InputError(
            f"{path} is not a bag: it holds no .mcap or .db3 file. Name each bag's own folder."
        )
    # A kill can leave a file that was only just begun, or one beside its half-compressed copy.
    return [file for file in files if file.stat().st_size and file.with_suffix("") not in files]


def _readable(file: Path, scratch: Path) -> Path:
    """The file itself if the library can open it, or else a mended copy in `scratch`."""
    if file.suffix == ".zstd":
        with zstd.open(file, "rb") as packed, (scratch / file.stem).open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        return scratch / file.stem
    return _closed_mcap(file, scratch) if file.suffix == ".mcap" else _closed_sqlite(file, scratch)


def _closed_mcap(file: Path, scratch: Path) -> Path:
    """Cut a file that has no footer after its last whole record, and give it one."""
    size, end = file.stat().st_size, len(_MCAP_MAGIC)
    with file.open("rb") as source:
        source.seek(max(0, size - len(_MCAP_MAGIC)))
        if source.read() == _MCAP_MAGIC:
            return file
        while source.seek(end) + _MCAP_RECORD.size <= size:
            opcode, length = _MCAP_RECORD.unpack(source.read(_MCAP_RECORD.size))
            if opcode in (0, _MCAP_DATA_END) or source.tell() + length > size:
                break
            end = source.tell() + length
    copy = shutil.copyfile(file, scratch / file.name)
    with copy.open("r+b") as mended:
        mended.seek(mended.truncate(end))
        mended.write(_MCAP_FOOTER)
    return copy


def _closed_sqlite(file: Path, scratch: Path) -> Path:
    """Apply the log that a killed recorder left beside its database, which the library ignores."""
    logs = [Path(f"{file}-{kind}") for kind in ("wal", "journal")]
    if not any(log.exists() for log in logs):
        return file
    for part in filter(Path.exists, [file, *logs]):
        shutil.copyfile(part, scratch / part.name)
    with closing(sqlite3.connect(scratch / file.name)) as database:
        database.execute("PRAGMA journal_mode = DELETE")
    return scratch / file.name
