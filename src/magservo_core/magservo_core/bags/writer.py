"""A training bag that survives a kill or a full disk, and can be continued."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.rosbag2.storage_mcap import McapWriter

from magservo_core.arrays import Array
from magservo_core.bags import messages
from magservo_core.bags.messages import TOPICS, make
from magservo_core.bags.storage import open_bag
from magservo_core.errors import InputError
from magservo_core.graph import ARM_FRAME, BOARD_FRAME, namespace
from magservo_core.rig import Rig

_FILE = "magservo.mcap"


class BagWriter:
    """Writes a standard MCAP rosbag2 with a rig's topics. Use it as a context manager.

    An earlier bag at `path` is refused, or continued (`resume`), or replaced (`overwrite`).
    Times are seconds since the epoch, and are moved up if they would run backwards.
    """

    def __init__(self, path: Path, rig: Rig, resume: bool = False, overwrite: bool = False) -> None:
        self._path, self._rig = path, rig
        self._resume = resume and path.exists()
        self._prefix = namespace(rig.name, rig.simulated) + "/"
        self._last, self._shift = 0, 0
        if (
            path.exists()
            and not (path / _FILE).is_file()
            and (path.is_file() or any(path.iterdir()))
        ):
            raise InputError(f"{path} exists, and is not a bag by MagServo. Choose another name.")
        if (path / _FILE).exists() and not (resume or overwrite):
            raise InputError(
                f"{path} already exists. Choose another name, continue it with "
                "`magservo collect --resume`, or pass --force."
            )

    def __enter__(self) -> "BagWriter":
        # The library only makes new bags. So one is begun aside, takes over the earlier messages,
        # and is then moved into place while still open: at no moment is there less on the disk.
        try:
            self._path.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".draft", dir=self._path) as draft:
                self._begin(Path(draft, _FILE).with_suffix(""))
        except OSError as error:
            raise self._cannot_write(error) from None
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        """Close the bag properly, after Ctrl-C or a fault too."""
        try:
            self._writer.close()
        except OSError as failure:
            self._abort()
            error = failure
        if isinstance(error, OSError):
            raise self._cannot_write(error) from None

    @property
    def stops(self) -> int:
        """How many the bag holds. Each has one more pose than it has frames."""
        return self._count("arm/pose") - self._count("field")

    def write_setup(self, time: float, tool_frame: Array | None, background: Array | None) -> None:
        """What holds from `time` on."""
        stamp = self._stamp(time)
        if tool_frame is not None:
            state = make(
                messages.ARM_STATE,
                header=messages.header(stamp, ARM_FRAME),
                simulated=self._rig.simulated,
                connected=True,
                enabled=True,
                moving=False,
                owner="",
                fault="",
                tool_frame=messages.pose_message(tool_frame),
            )
            self._write("arm/state", stamp, state)
        if background is not None:
            stamped = messages.header(stamp, BOARD_FRAME)
            self._write("background", stamp, messages.field_message(stamped, 0, background))

    def start_episode(self, time: float) -> None:
        self._write("episode", self._stamp(time), make(messages.EPISODE, self._count("episode")))

    def write_stop(self, start: float, end: float, pose: Array, frames: Array) -> None:
        """Frames taken evenly between two times, with the pose before, between and after them."""
        where = messages.pose_message(pose)
        for index in range(2 * len(frames) + 1):
            stamp = self._stamp(start + (end - start) * index / (2 * len(frames)))
            if index % 2:
                stamped = messages.header(stamp, BOARD_FRAME)
                message = messages.field_message(stamped, self._count("field"), frames[index // 2])
                self._write("field", stamp, message)
            else:
                stamped = messages.header(stamp, ARM_FRAME)
                self._write("arm/pose", stamp, make(messages.POSE_STAMPED, stamped, where))

    def flush(self) -> None:
        """Put everything so far on the disk, where the reader finds it even without an index."""
        if self._storage.chunk.msgs:
            self._storage.close_chunk()
        self._storage.bio.flush()
        os.fsync(self._storage.bio.fileno())

    def _begin(self, draft: Path) -> None:
        self._writer = Writer(draft, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.open()
        assert isinstance(self._writer.storage, McapWriter)
        self._storage = self._writer.storage
        try:
            self._connections = {
                name: self._writer.add_connection(
                    self._prefix + name, kind, typestore=messages.typestore()
                )
                for name, kind in TOPICS.items()
            }
            for topic, stamp, data in self._earlier() if self._resume else ():
                self._writer.write(self._connections[topic.removeprefix(self._prefix)], stamp, data)
                self._last = stamp
            self.flush()
            self._writer.metapath = self._path / "metadata.yaml"
            self._writer.metapath.unlink(missing_ok=True)
            self._storage.path.replace(self._path / _FILE)
        except BaseException:
            self._abort()
            raise

    def _earlier(self) -> Iterator[tuple[str, int, bytes]]:
        with open_bag(self._path) as bag:
            if not all(topic.startswith(self._prefix) for topic in bag.types):
                raise InputError(f"{self._path} was collected on another rig. Choose another name.")
            yield from bag.messages(bag.types)

    def _count(self, name: str) -> int:
        return self._writer.counts[self._connections[name].id]

    def _stamp(self, time: float) -> int:
        nanoseconds = round(time * 1e9)
        self._shift = max(self._shift, self._last + 1000 - nanoseconds)
        self._last = nanoseconds + self._shift
        return self._last

    def _write(self, name: str, stamp: int, message: Any) -> None:
        data = messages.typestore().serialize_cdr(message, TOPICS[name])
        self._writer.write(self._connections[name], stamp, data)

    def _abort(self) -> None:
        with suppress(OSError):
            self._writer.abort()

    def _cannot_write(self, error: OSError) -> InputError:
        return InputError(
            f"Cannot write {self._path}: {error.strerror}. What it held a second before is safe. "
            "Make room, then continue with `magservo collect --resume`."
        )
