"""The twin's serial port: a pseudo-terminal behind a symbolic link, which can be unplugged."""

import os
import tty
from contextlib import suppress
from pathlib import Path


class Terminal:
    def __init__(self, link: Path) -> None:
        self._link = link
        self._ends: tuple[int, int] | None = None

    def plug(self) -> None:
        if self._ends is None:
            # The far end stays open too, so that a reader may come and go.
            near, far = self._ends = os.openpty()
            tty.setraw(far)
            os.set_blocking(near, False)
            self._link.unlink(missing_ok=True)
            # Not to /dev/pts: were this process killed, that name would pass to someone's terminal.
            self._link.symlink_to(f"/proc/{os.getpid()}/fd/{far}")

    def unplug(self) -> None:
        if self._ends is not None:
            self._link.unlink(missing_ok=True)
            for end in self._ends:
                os.close(end)
            self._ends = None

    def write(self, data: bytes) -> None:
        """Like a real port, it loses what nobody reads in time."""
        if self._ends is not None:
            with suppress(BlockingIOError):
                os.write(self._ends[0], data)
