"""RealMan's own SDK against our emulator: an independent check of the protocol.

The SDK is a closed library whose calls can hang, so it runs in a subprocess with a timeout.
"""

import importlib.util
import json
import subprocess
import sys
import uuid

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from magservo_arm.kinematics import Chain
from magservo_core import poses
from magservo_sim.devices import TwinDevices
from magservo_sim.faults import Faults

pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("Robotic_Arm") is None, reason="RealMan's SDK is not installed"
)

TARGET = [0.31, -0.02, 0.23, 3.0, 0.1, -2.9]
SESSION = f"""
import json, sys
from Robotic_Arm.rm_robot_interface import *

arm = RoboticArm(rm_thread_mode_e.RM_DUAL_MODE_E)
arm.rm_set_timeout(5000)
seen = {{"id": arm.rm_create_robot_arm("127.0.0.1", int(sys.argv[1])).id}}
seen["info"] = arm.rm_get_robot_info()
seen["tool"] = arm.rm_get_current_tool_frame()
seen["move"] = arm.rm_movel({TARGET}, 100, 0, 0, 1)
seen["state"] = arm.rm_get_current_arm_state()
seen["far"] = arm.rm_movel([2.0, 0, 0.2, 3.14, 0, 3.14], 100, 0, 0, 1)
seen["failed"] = arm.rm_get_current_arm_state()
seen["clear"] = arm.rm_clear_system_err()
seen["stop"] = arm.rm_set_arm_stop()
arm.rm_delete_robot_arm()
algorithms = Algo(rm_robot_arm_model_e.RM_MODEL_RM_75_E, rm_force_type_e.RM_MODEL_RM_B_E)
seen["forward"] = algorithms.rm_algo_forward_kinematics(seen["state"][1]["joint"], 1)
with open(sys.argv[2], "w") as file:
    json.dump(seen, file)
"""


def from_euler(values):
    return poses.make_pose(values[:3], Rotation.from_euler("xyz", values[3:]))


def assert_same(pose, other):
    assert np.all(poses.magnitude(poses.between(pose, other)) < (1e-4, 2.5e-3))


@pytest.mark.parametrize("generation", [3, 4])
def test_the_vendors_sdk_connects_moves_and_stops(twin_rig, tmp_path, generation):
    rig, report = twin_rig.replace(name=f"sdk_{uuid.uuid4().hex[:8]}"), tmp_path / "seen.json"
    with TwinDevices(rig, np.random.default_rng(0), Faults(generation=generation)) as twin:
        port, _ = twin.link.arm_endpoint()
        command = [sys.executable, "-c", SESSION, str(port), str(report)]
        subprocess.run(command, check=True, timeout=60, cwd=tmp_path)
        truth = twin.link.true_pose()
    seen = json.loads(report.read_text())

    assert seen["id"] > 0
    assert seen["info"][1]["arm_dof"] == 7
    assert seen["info"][1]["robot_controller_version"] == generation
    assert [seen["tool"][0], seen["move"], seen["state"][0], seen["clear"], seen["stop"]] == [0] * 5
    assert seen["far"] == 1
    assert seen["failed"][1]["err"]["err"] == [str(0x1003)]
    state = seen["state"][1]
    assert_same(truth, from_euler(TARGET))
    assert_same(truth, from_euler(state["pose"]))
    assert_same(truth, from_euler(seen["forward"]))
    assert_same(truth, Chain().forward(np.radians(state["joint"])))
