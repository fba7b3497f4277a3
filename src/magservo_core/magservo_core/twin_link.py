"""How other processes find a running twin, and talk to it.

A twin keeps a link to its pseudo-terminal and a control socket in a private folder, named after
its rig and the ROS domain. A simulated rig has no other way to a device: it ignores `board.port`
and `arm.address`.
"""

import json
import os
import socket
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from magservo_core.arrays import Array
from magservo_core.errors import DeviceError, InputError
from magservo_core.rig import Rig

_TIMEOUT = 5.0


def twin_folder(rig: Rig) -> Path:
    """The folder of this rig's twin. Only its user can put anything there."""
    root = Path(tempfile.gettempdir()) / f"magservo-{os.getuid()}"
    root.mkdir(mode=0o700, exist_ok=True)
    status = root.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise DeviceError(f"{root} is open to other users. Remove it, or set TMPDIR.")
    return root / f"{rig.name}-{os.environ.get('ROS_DOMAIN_ID') or 0}"


def board_port(rig: Rig) -> Path:
    """The twin's serial device. It exists while the twin runs."""
    return twin_folder(rig) / "board"


def control_socket(rig: Rig) -> Path:
    return twin_folder(rig) / "control"


class TwinLink:
    """Questions and orders for the twin that runs `rig`."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig

    def wait(self, timeout: float = 30.0) -> None:
        """Block until the twin answers."""
        deadline = time.monotonic() + timeout
        while True:
            try:
                self.arm_endpoint()
                return
            except DeviceError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def arm_endpoint(self) -> tuple[int, str]:
        """The emulator's loopback port, and the token that only that emulator knows."""
        port, token = self._ask("arm_endpoint")
        return port, token

    def true_pose(self) -> Array:
        """Where the tool really is. For scoring, never for control."""
        return np.array(self._ask("true_pose"))

    def inject(self, **faults: Any) -> None:
        """Switch faults on or off; `magservo_sim.faults.Faults` lists them."""
        self._ask("inject", **faults)

    def clear(self) -> None:
        """Switch off every fault that was injected."""
        self._ask("clear")

    def requests(self) -> list[tuple[float, str]]:
        """The latest moves and stops on the arm's socket, each with its `time.monotonic`."""
        return [(stamp, name) for stamp, name in self._ask("requests")]

    def frame_times(self) -> list[float]:
        """The `time.monotonic` at which each of the latest frames was written."""
        return list(self._ask("frame_times"))

    def _ask(self, question: str, **arguments: Any) -> Any:
        request = json.dumps(
            {"question": question, "arguments": arguments}, default=lambda array: array.tolist()
        )
        try:
            with socket.socket(socket.AF_UNIX) as link, link.makefile() as replies:
                link.settimeout(_TIMEOUT)
                link.connect(str(control_socket(self._rig)))
                link.sendall(request.encode() + b"\r\n")
                reply = json.loads(replies.readline())
        except (OSError, json.JSONDecodeError):
            raise DeviceError(
                f"The twin of the rig '{self._rig.name}' is not running. Start it with "
                "`magservo up`."
            ) from None
        if "error" in reply:
            raise InputError(reply["error"])
        return reply["answer"]
