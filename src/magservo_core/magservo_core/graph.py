"""The ROS graph as plain data: which processes run for a rig, and under which names.

The launch file imports this under the system's Python, so it needs only the standard library.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ARM_FRAME = "base_link"
BOARD_FRAME = "board"
TOOL_FRAME = "tool"

ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
"""Set before NumPy loads, this saves each process a pool of threads that it would never use."""

RECORDED = ("field", "arm/pose", "arm/state", "joint_states", "status")
"""What `record:=true` keeps. Commands are left out, so that playing a bag sends none."""


@dataclass(frozen=True)
class Process:
    """One executable of a ROS package. `module` runs it without the ament index."""

    name: str
    package: str
    executable: str
    module: str
    parameters: Mapping[str, str] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()


def processes(rig_path: Path, simulated: bool) -> list[Process]:
    """The four nodes and, for a simulated rig, the twin that stands in for their hardware."""
    nodes = [
        _node("sensor", "magservo_sensor", rig_path),
        _node("model", "magservo_model", rig_path),
        _node("controller", "magservo_control", rig_path),
        _node("driver", "magservo_arm", rig_path),
    ]
    twin = Process("twin", "magservo_sim", "twin", "magservo_sim.twin", {}, _rig_option(rig_path))
    return [twin, *nodes] if simulated else nodes


def display(rig_path: Path) -> Process:
    """The node that draws for RViz."""
    return _node("display", "magservo_control", rig_path)


def demo(rig_path: Path) -> Process:
    module = "magservo_control.ros.demo_client"
    return Process("demo", "magservo_control", "demo_client", module, {}, _rig_option(rig_path))


def _node(name: str, package: str, rig_path: Path) -> Process:
    executable = f"{name}_node"
    module = f"{package}.ros.{executable}"
    return Process(name, package, executable, module, {"rig": str(rig_path)})


def _rig_option(rig_path: Path) -> tuple[str, ...]:
    return "--rig", str(rig_path)


def identify(sections: Mapping[Any, Any]) -> tuple[str, bool]:
    """A rig's name and whether it is simulated, from its file's YAML. The nodes check the rest."""
    known = {str(key).lower(): value for key, value in sections.items()}
    return str(known.get("name", "rig")), known.get("twin") is not None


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
