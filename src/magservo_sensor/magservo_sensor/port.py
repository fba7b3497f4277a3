"""Finding and opening the board's serial port, with errors that say what to do."""

import errno
import os
import termios
from pathlib import Path

import serial
from serial.tools.list_ports import comports

from magservo_core.errors import DeviceError, InputError
from magservo_core.rig import Rig
from magservo_core.twin_link import board_port


def port_of(rig: Rig) -> Path:
    """The rig's serial device. A twin's is always its own pseudo-terminal."""
    if rig.simulated:
        return board_port(rig)
    if rig.board.port is None:
        raise InputError(f"The rig names no serial port. Set board.port. {_ports_here()}")
    return Path(rig.board.port).expanduser()


def open_port(path: Path, baud: int, timeout: float) -> serial.Serial:
    """Open a port for this process alone, since two readers would each get half of the bytes."""
    try:
        return serial.Serial(str(path), baud, timeout=timeout, exclusive=True)
    except (OSError, ValueError, termios.error) as error:
        raise DeviceError(_explain(path, error)) from None


def _explain(path: Path, error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code == errno.ENOENT:
        return f"{path} does not exist. Is the board plugged in? {_ports_here()}"
    if code == errno.EACCES:
        return (
            f"You may not open {path}. Join its group, then log in again: "
            f"sudo usermod -aG {_group_of(path)} $USER"
        )
    if code in (errno.EAGAIN, errno.EBUSY):
        return f"{path} is in use. Stop the sensor node or the serial monitor that has it open."
    return f"{path} does not work as a serial port ({os.strerror(code) if code else error})."


def _group_of(path: Path) -> str:
    try:
        return path.group()
    except (KeyError, OSError):
        return "dialout"


def _ports_here() -> str:
    devices = sorted(port.device for port in comports() if port.vid is not None)
    return f"USB serial ports here: {', '.join(devices) or 'none'}."
