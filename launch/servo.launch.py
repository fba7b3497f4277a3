"""Start a rig's nodes: the twin's, unless a rig is named. Nothing moves until a goal arrives.

ros2 launch magservo_control servo.launch.py [rig:=FILE] [demo:=true] [record:=true] [rviz:=true]
"""

import os
from pathlib import Path

import yaml
from ament_index_python.packages import get_package_share_directory
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.conditions import IfCondition
from launch.launch_description import LaunchDescription
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from magservo_core import graph

TWIN_RIG = Path(graph.__file__).parent / "rig" / "twin.yaml"
# TF stays in the rig's namespace too, so that a twin's frames never mix with a real arm's.
OWN_TF = [("/tf", "tf"), ("/tf_static", "tf_static")]


def generate_launch_description():
    environment = graph.discovery_environment(os.environ) | graph.ONE_THREAD
    return LaunchDescription(
        [
            DeclareLaunchArgument("rig", default_value=str(TWIN_RIG), description="The rig file."),
            switch("demo", "Teach a target on the twin, reach it, and exit."),
            switch("record", "Record the field, the arm and the status with `ros2 bag record`."),
            switch("rviz", "Open RViz."),
            *(SetEnvironmentVariable(name, value) for name, value in environment.items()),
            OpaqueFunction(function=start),
        ]
    )


def switch(name, description):
    return DeclareLaunchArgument(name, default_value="false", description=description)


def start(context):
    def wanted(name):
        return IfCondition(LaunchConfiguration(name)).evaluate(context)

    rig = Path(LaunchConfiguration("rig").perform(context)).expanduser().resolve()
    sections = yaml.safe_load(rig.read_bytes())
    if not isinstance(sections, dict):
        raise ValueError(f"{rig} is not a rig file: expected sections such as 'board:'.")
    name, simulated = graph.identify(sections)
    namespace = graph.namespace(name, simulated)
    if wanted("demo") and not simulated:
        raise ValueError(f"The demo runs only on a twin, and {rig} is a real rig.")

    processes = graph.processes(rig, simulated) + ([graph.demo(rig)] if wanted("demo") else [])
    actions = [node(process, on_exit=end_all) for process in processes]
    if wanted("record"):
        topics = f"^{namespace}/({'|'.join(graph.RECORDED)})$"
        command = ["ros2", "bag", "record", "-e", topics]
        actions.append(ExecuteProcess(cmd=command, output="screen", on_exit=end_all))
    if wanted("rviz"):
        actions += [node(graph.display(rig)), *viewer(namespace)]
    return actions


def node(process, **options):
    """Each node finds its own name and namespace, from the rig."""
    parameters = {
        name: ParameterValue(value, value_type=str) for name, value in process.parameters.items()
    }
    return Node(
        package=process.package,
        executable=process.executable,
        exec_name=process.name,
        parameters=[parameters] if parameters else None,
        arguments=list(process.arguments),
        output="screen",
        **options,
    )


def viewer(namespace):
    config = Path(get_package_share_directory("magservo_control")) / "config" / "servo.rviz"
    no_arm = f'<robot name="none"><link name="{graph.ARM_FRAME}"/></robot>'
    return [
        Node(
            package="rviz2",
            executable="rviz2",
            arguments=["-d", str(config)],
            namespace=namespace,
            remappings=OWN_TF,
        ),
        # It needs some URDF to start with. The display node then gives it the driver's.
        Node(
            package="robot_state_publisher",
            executable="robot_state_publisher",
            parameters=[{"robot_description": ParameterValue(no_arm, value_type=str)}],
            namespace=namespace,
            remappings=[*OWN_TF, ("robot_description", "~/robot_description")],
        ),
    ]


def end_all(event, context):
    """When one process ends they all do. Nothing restarts by itself."""
    if context.is_shutdown:
        return None
    if event.returncode:
        raise RuntimeError(f"{event.process_name} failed. Its message is above.")
    return Shutdown(reason=f"{event.process_name} has ended")
