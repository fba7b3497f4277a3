"""`magservo demo`."""

from typing import Annotated

import typer

from magservo_cli.common import console


def demo(
    in_process: Annotated[
        bool, typer.Option("--in-process", help="Run without ROS, even where it is installed.")
    ] = False,
) -> None:
    """Teach a target on the twin, move away, and servo back.

    With ROS 2, the sensor, model, controller and driver nodes run as separate processes, on the
    twin's serial port and TCP socket. Without it, the same controller runs in this process.
    """
    from magservo_core.processes import ros_is_installed

    reached = _on_graph() if ros_is_installed() and not in_process else _in_process()
    raise typer.Exit(0 if reached else 1)


def _on_graph() -> bool:
    import tempfile

    from magservo_core.errors import MagServoError
    from magservo_core.processes import running
    from magservo_core.scratch import scratch_twin

    console.print("Starting the twin and the sensor, model, controller and driver nodes.")
    with scratch_twin() as rig, tempfile.NamedTemporaryFile("a+") as log, running(rig, log):
        from magservo_control.ros.demo_client import demo_on_graph  # while they start

        try:
            return demo_on_graph(rig, console.print)
        except MagServoError:
            log.seek(0)
            console.print(log.read(), style="dim")
            raise


def _in_process() -> bool:
    import numpy as np

    from magservo_control.demo import run_demo
    from magservo_control.local import LocalRobot
    from magservo_core.rig import load_rig
    from magservo_model import TWIN_MODEL, Model
    from magservo_sim.robot import TwinRobot

    console.print("Running the twin in this process, without ROS, on simulated time.")
    twin = TwinRobot(load_rig(), np.random.default_rng())
    robot = LocalRobot(twin, Model.load(TWIN_MODEL))
    return run_demo(robot, lambda: twin.world.true_pose, console.print)
