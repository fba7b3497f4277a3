"""The emulated controller's set replies. The vendor's SDK asks for all of them on connecting.

Version strings, speeds and accelerations are made up.
"""

from typing import Any

import numpy as np

from magservo_arm import kinematics
from magservo_arm.realman import protocol
from magservo_arm.realman.protocol import Message
from magservo_core.arrays import Array

_BUILD = {"build_time": "2025/01/01 00:00:00", "version": "V1.0.0"}
_LIMITS = protocol.joints_to_wire(kinematics.LIMITS)
_LINKS = zip(protocol.joints_to_wire(kinematics.TWISTS), kinematics.Chain().depths, strict=True)

FIXED: dict[str, Message] = {
    "get_current_tool_frame": {
        "payload": 0,
        "pose": [0] * 6,
        "position": [0] * 3,
        "state": "current_tool_frame",
        "tool_name": "Arm_Tip",
    },
    "get_realtime_push": {
        "command": "get_realtime_push",
        "custom": {"arm_current_status": False},
        "cycle": 1,
        "enable": False,
        "force_coordinate": 0,
        "ip": "127.0.0.1",
        "port": 18089,
    },
    "get_install_pose": {"pose": [0] * 3, "state": "install_pose"},
    "get_joint_min_pos": {"min_pos": [-limit for limit in _LIMITS], "state": "joint_min_pos"},
    "get_joint_max_pos": {"max_pos": _LIMITS, "state": "joint_max_pos"},
    "get_joint_max_acc": {"joint_acc": [100_000] * 7, "state": "joint_max_acc"},
    "get_joint_max_speed": {  # in thousandths of a turn a minute
        "joint_speed": [round(speed * 60_000 / (2 * np.pi)) for speed in kinematics.SPEEDS],
        "state": "joint_max_speed",
    },
    "get_DH_data": {"command": "get_DH_data"}
    | {
        f"joint_{number}": [twist, 0, round(depth * 1e6), 0]
        for number, (twist, depth) in enumerate(_LINKS, start=1)
    },
}


def software(generation: int) -> Message:
    common = {
        "Product_version": "RM75-BI",
        "algorithm_info": {"version": "1.0.0"},
        "command": "arm_software_info",
        "ctrl_info": _BUILD,
    }
    if generation == 3:
        return common | {"dynamic_info": {"model_version": "2"}, "plan_info": _BUILD}
    blocks = {"communication_info": _BUILD, "program_info": _BUILD}
    return common | blocks | {"robot_controller_version": "4.0"}


def work_frame(pose: Array) -> Message:
    wire = protocol.pose_to_wire(pose)
    return {"frame_name": "World", "pose": wire, "state": "current_work_frame"}


def error_field(code: int, shape: str) -> dict[str, Any]:
    if shape == "pair":
        return {"arm_err": code, "sys_err": 0}
    return {"err": [code] if shape == "list" else code}


def finish(succeeded: bool) -> Message:
    return {
        "device": 0,
        "state": "current_trajectory_state",
        "trajectory_connect": 0,
        "trajectory_state": succeeded,
    }
