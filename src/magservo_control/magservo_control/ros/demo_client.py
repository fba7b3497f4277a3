"""The client behind `demo:=true`, which `magservo demo` calls as well."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from magservo_control.demo import run_demo
from magservo_control.ros.robot import connect
from magservo_core.errors import MagServoError, RefusedError
from magservo_core.rig import TWIN_RIG
from magservo_core.store import Store
from magservo_core.twin_link import TwinLink

START_PATIENCE = 60.0


def demo_on_graph(rig_path: Path, say: Callable[[str], object]) -> bool:
    """Run the demonstration on a twin's nodes, which may still be starting."""
    store = Store(rig_path)
    if not store.rig.simulated:
        raise RefusedError(f"The demo runs only on a twin, and {rig_path} is a real rig.")
    with connect(rig_path, START_PATIENCE) as robot:
        return run_demo(robot, TwinLink(store.rig).true_pose, say, store.background())


def main() -> int:
    parser = argparse.ArgumentParser(description="Teach a target and reach it, on the twin.")
    parser.add_argument("--rig", type=Path, default=TWIN_RIG)
    arguments, _ = parser.parse_known_args()  # launch adds --ros-args
    try:
        return 0 if demo_on_graph(arguments.rig, lambda line: print(line, flush=True)) else 1
    except MagServoError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    raise SystemExit(main())
