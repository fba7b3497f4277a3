"""The guard's view of the joints, and the kinematics under it."""

import itertools
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from magservo_arm import kinematics
from magservo_arm.backend import Reading, identity
from magservo_arm.guard import Guard
from magservo_arm.kinematics import Chain
from magservo_arm.urdf import urdf
from magservo_core import poses
from magservo_core.arrays import DEG, MM
from magservo_core.errors import RefusedError

CHAIN = Chain()
READY = np.array([0, 20, 0, 70, 0, 90, 0]) * DEG


def reading_at(joints):
    return Reading(CHAIN.forward(joints), joints=joints)


def toward(joints, change):
    """The increment of the flange that this change of the joints makes."""
    return poses.between(CHAIN.forward(joints), CHAIN.forward(joints + change))


def test_forward_kinematics_gives_the_vendors_figures():
    assert CHAIN.forward(np.zeros(7))[:3] == pytest.approx([0, 0, 0.8505])
    pose = CHAIN.forward(READY)
    assert pose[:3] == pytest.approx([0.297557, 0, 0.337061], abs=1e-6)
    assert poses.orientation(pose).approx_equal(Rotation.from_euler("xyz", [np.pi, 0, np.pi]))


@pytest.mark.parametrize(
    ("product", "length"),
    [("RM75-BI", 144), ("RM75-6FI", 172.5), ("RM75-6FB", 161.2), ("RM75-B-V", 167.5)],
)
def test_each_variant_has_its_own_last_link(product, length):
    assert Chain.of(product).flange == pytest.approx(length * MM)


def test_inverse_kinematics_finds_near_poses_and_owns_up_to_far_ones():
    rng = np.random.default_rng(0)
    for _ in range(20):
        goal = poses.compose(
            CHAIN.forward(READY), rng.uniform(-1, 1, 6) * poses.per_axis(0.03, 0.2)
        )
        assert np.abs(poses.between(CHAIN.forward(CHAIN.solve(READY, goal)), goal)).max() < 2e-6
    assert CHAIN.solve(READY, np.array([2.0, 0, 0, 0, 1, 0, 0])) is None


@pytest.mark.parametrize(
    ("joint", "angle", "way", "words"),
    [
        (3, 129.9, 1, "joint 4 near its limit"),
        (5, 122.9, 1, "joint 6 near its limit"),
        (6, -354.9, -1, "joint 7 near its limit"),
        (3, 10.1, -1, "elbow near its singularity"),
        (5, 10.1, -1, "wrist near its singularity"),
        (1, -19.0, -1, "singularity above the base"),
    ],
)
def test_a_move_toward_a_hazard_is_refused_and_the_way_back_is_not(
    twin_rig, joint, angle, way, words
):
    guard, joints, change = Guard(twin_rig), READY.copy(), np.eye(7)[joint] * way * DEG
    joints[joint] = angle * DEG
    if joint == 1:
        joints[3] = 50 * DEG
    with pytest.raises(RefusedError, match=words):
        guard.check_joints(reading_at(joints + change), toward(joints + change, change))
    guard.check_joints(reading_at(joints + 2 * change), toward(joints + 2 * change, -change))


def test_a_move_that_swings_the_elbow_further_from_its_start_is_refused(twin_rig):
    guard, swung = Guard(twin_rig), np.array([-45, 35, 80, 80, -30, 90, 0]) * DEG
    change = np.eye(7)[2] * DEG
    guard.take_posture(reading_at(swung))
    guard.check_joints(reading_at(swung), toward(swung, change))
    guard.take_posture(reading_at(READY))
    with pytest.raises(RefusedError, match="elbow far from its starting posture"):
        guard.check_joints(reading_at(swung), toward(swung, change))


def test_joints_are_predicted_about_the_tool_point(twin_rig):
    joints = np.array([0, 20, 0, 128.5, 0, 30, 0]) * DEG
    tilt = np.array([0, 0, 0, 0, -1 * DEG, 0])
    Guard(twin_rig).check_joints(reading_at(joints), tilt)
    long_tool = Reading(identity(), tool_frame=np.array([0, 0, 0.5, 0, 0, 0, 1]), joints=joints)
    with pytest.raises(RefusedError, match="joint 4"):
        Guard(twin_rig).check_joints(long_tool, tilt)


def test_the_driver_refuses_a_step_that_only_the_joints_forbid(make_bench, twin_rig):
    bench = make_bench(twin_rig.replace(workspace=twin_rig.workspace.replace(reach=(0.3,) * 3)))
    bench.place([0.445, 0, 0.22, 0, 1, 0, 0])
    reasons = [bench.step(-3).reason for _ in range(8)]
    assert "elbow near its singularity" in reasons[-1] or "cannot reach" in reasons[-1]
    assert bench.driver.reading.joints[3] > 9.9 * DEG


def test_the_guard_allows_every_corner_of_the_twins_workspace(twin_rig):
    workspace, guard = twin_rig.workspace, Guard(twin_rig)
    home = CHAIN.solve(READY, np.array(workspace.centre))
    guard.take_posture(reading_at(home))
    for corner in itertools.product((-1, 1), repeat=6):
        joints = home
        for share in (0.25, 0.5, 0.75, 1.0):
            pose = workspace.pose_at(share * np.array(corner) * workspace.half_widths)
            guard.check_joints(reading_at(joints), poses.between(CHAIN.forward(joints), pose))
            joints = CHAIN.solve(joints, pose)
        assert np.all(np.abs(joints) < kinematics.LIMITS - 5 * DEG)


def test_the_urdf_puts_the_flange_where_the_kinematics_do():
    work_frame = poses.make_pose([0.1, -0.2, 0.3], Rotation.from_rotvec([0.3, 0.2, -1.0]))
    joints = np.random.default_rng(0).uniform(-1, 1, 7)
    angles = dict(zip(kinematics.JOINT_NAMES, joints, strict=True))
    robot, link, pose = ElementTree.fromstring(urdf(CHAIN, work_frame)), "base_link", identity()
    for joint in robot.iter("joint"):
        assert joint.find("parent").get("link") == link
        link, origin = joint.find("child").get("link"), joint.find("origin")
        assert robot.find(f"link[@name='{link}']") is not None
        xyz, rpy = (np.array(origin.get(key).split(), float) for key in ("xyz", "rpy"))
        turn = Rotation.from_euler("xyz", rpy) * Rotation.from_euler(
            "z", angles.get(joint.get("name"), 0)
        )
        pose = poses.multiply(pose, poses.make_pose(xyz, turn))
    assert (
        np.abs(poses.between(poses.multiply(work_frame, pose), CHAIN.forward(joints))).max() < 1e-7
    )


def test_a_step_is_taken_in_the_tools_frame_and_not_the_flanges():
    tool_frame = np.array([0.02, -0.01, 0.1, 0.0, 0.6, 0.0, 0.8])
    increment = np.array([0.003, -0.002, 0.001, 0.05, -0.04, 0.03])
    before, after = (
        poses.multiply(CHAIN.forward(joints), tool_frame)
        for joints in (READY, CHAIN.after(READY, tool_frame, increment))
    )
    assert poses.between(before, after) == pytest.approx(increment, abs=3e-6)
