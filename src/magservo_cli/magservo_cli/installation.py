"""What is installed beside MagServo."""

import platform
from importlib import metadata
from importlib.util import find_spec
from typing import Any

from magservo_cli import __version__
from magservo_core.processes import ros_is_installed

# Module: distribution. The ROS package files cannot name them all, so a workspace may lack some.
_LIBRARIES = {
    "daqp": "daqp",
    "jinja2": "jinja2",
    "magpylib": "magpylib",
    "matplotlib": "matplotlib",
    "numpy": "numpy",
    "pydantic": "pydantic",
    "rosbags": "rosbags",
    "scipy": "scipy",
    "serial": "pyserial",
    "threadpoolctl": "threadpoolctl",
}


def inspect_installation() -> dict[str, Any]:
    """Versions, the libraries that are missing, and whether the optional parts are there."""
    missing = [name for module, name in _LIBRARIES.items() if find_spec(module) is None]
    return {
        "magservo": __version__,
        "python": platform.python_version(),
        "libraries": {
            name: metadata.version(name) for name in _LIBRARIES.values() if name not in missing
        },
        "missing": missing,
        "ros": ros_is_installed(),
        "torch": find_spec("torch") is not None,
    }
