"""A URDF of the RM75, generated from its joint table, with cylinders for links."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from magservo_arm import kinematics
from magservo_arm.kinematics import Chain
from magservo_arm.realman.protocol import euler_angles
from magservo_core import poses
from magservo_core.arrays import Array
from magservo_core.graph import ARM_FRAME

_RADIUS = 0.03


def urdf(chain: Chain, work_frame: Array) -> str:
    """The arm, rooted in the frame that its poses are given in. `link7` is the flange."""
    robot = Element("robot", name="rm75")
    SubElement(SubElement(robot, "material", name="shell"), "color", rgba="0.85 0.85 0.88 1")
    SubElement(robot, "link", name=ARM_FRAME)
    _add_joint(robot, "mount", "fixed", (ARM_FRAME, "link0"), poses.inverse(work_frame))
    for index, name in enumerate(kinematics.JOINT_NAMES):
        twist = Rotation.from_euler("x", kinematics.TWISTS[index])
        origin = poses.make_pose(twist.apply([0.0, 0.0, chain.depths[index]]), twist)
        links = (f"link{index}", f"link{index + 1}")
        _add_link(robot, links[0], origin, chain.depths[index])
        joint = _add_joint(robot, name, "revolute", links, origin)
        SubElement(joint, "axis", xyz="0 0 1")
        limit, speed = kinematics.LIMITS[index], kinematics.SPEEDS[index]
        bounds = {"lower": _text(-limit), "upper": _text(limit), "velocity": _text(speed)}
        SubElement(joint, "limit", bounds, effort="0")  # required, and unknown
    SubElement(robot, "link", name="link7")
    indent(robot)
    return tostring(robot, encoding="unicode")


def _add_link(robot: Element, name: str, next_joint: Array, length: float) -> None:
    """A cylinder up to the next joint, or across it where the two meet in one point."""
    visual = SubElement(SubElement(robot, "link", name=name), "visual")
    _add_origin(visual, np.concatenate([next_joint[:3] / 2, next_joint[3:]]))
    shape = {"radius": _text(_RADIUS), "length": _text(length or 3 * _RADIUS)}
    SubElement(SubElement(visual, "geometry"), "cylinder", shape)
    SubElement(visual, "material", name="shell")


def _add_joint(
    robot: Element, name: str, kind: str, links: tuple[str, str], origin: Array
) -> Element:
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=links[0])
    SubElement(joint, "child", link=links[1])
    _add_origin(joint, origin)
    return joint


def _add_origin(element: Element, pose: Array) -> None:
    SubElement(element, "origin", xyz=_text(pose[:3]), rpy=_text(euler_angles(pose)))


def _text(numbers: ArrayLike) -> str:
    return " ".join(f"{number:.9g}" for number in np.round(np.atleast_1d(numbers), 9) + 0.0)
