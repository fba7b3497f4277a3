"""`magservo up`."""

from contextlib import suppress

from magservo_cli.common import TWIN_RIG, RigOption, console


def up(rig: RigOption = TWIN_RIG) -> None:
    """Start the rig's nodes, and the twin if it is simulated, and leave them up until Ctrl-C.

    This is the graph of `ros2 launch magservo_control servo.launch.py`, as plain processes.
    Nothing moves until a goal or a command arrives. If one process ends, all are stopped.
    """
    from magservo_core import graph
    from magservo_core.processes import ros_is_installed, running

    if not ros_is_installed():
        raise ModuleNotFoundError(name="rclpy")  # `main` explains what to install
    with suppress(KeyboardInterrupt), running(rig) as processes:
        namespace = graph.namespace(processes.rig.name, processes.rig.simulated)
        console.print(f"Starting {', '.join(processes.plan)} in {namespace}. Ctrl-C stops them.")
        processes.wait()
