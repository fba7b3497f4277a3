"""The ROS graph as plain data: which processes run for a rig, and under which names.

The launch file imports this under the system's Python, so it needs only the standard library.
"""

from collections.abc import Mapping

ARM_FRAME = "base_link"
BOARD_FRAME = "board"
TOOL_FRAME = "tool"


def namespace(name: str, simulated: bool) -> str:
    """A rig's namespace. A twin never shares one with a real rig, even of the same name."""
    return f"/sim/{name}" if simulated else f"/{name}"


def discovery_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that keep discovery on this machine, unless MAGSERVO_DISCOVERY is `network`.

    They replace what is set, because sourcing ROS opens discovery to the subnet unasked.
    """
    if environment.get("MAGSERVO_DISCOVERY") == "network":
        return {}
    if environment.get("ROS_DISTRO") == "humble":
        return {"ROS_LOCALHOST_ONLY": "1"}
    return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
