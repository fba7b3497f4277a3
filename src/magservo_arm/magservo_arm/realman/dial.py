"""The only place that decides where the RealMan client connects."""

import socket

from magservo_arm.realman.client import REPLY_TIMEOUT, RealMan
from magservo_core.errors import DeviceError, InputError
from magservo_core.rig import Rig
from magservo_core.twin_link import TwinLink


def check_address(rig: Rig) -> None:
    if not rig.simulated and rig.arm.address is None:
        raise InputError("The rig file lacks arm.address, which has no default. Add it.")


def dial(rig: Rig) -> RealMan:
    """Connect to a real rig's `arm.address`, or to a simulated rig's own running twin."""
    check_address(rig)
    if rig.simulated:
        host, (port, token) = "127.0.0.1", TwinLink(rig).arm_endpoint()
    else:
        host, port, token = str(rig.arm.address), rig.arm.port, None
    try:
        link = socket.create_connection((host, port), timeout=REPLY_TIMEOUT)
    except (OSError, UnicodeError) as error:
        raise DeviceError(
            f"Cannot reach the arm at {host}:{port} ({error}). Check arm.address, the cable "
            "and the controller's power."
        ) from None
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return RealMan(link, rig.arm.tolerance, token)
