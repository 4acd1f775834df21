"""The robot as URDF, for robot_description."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

from piphen_ros.robot.description import SERVO, Link
from piphen_ros.robot.model import RobotModel

FINISHES = {
    "frame": (0.16, 0.3, 0.42, 1),
    "plastic": (0.9, 0.9, 0.88, 1),
    "servo": (0.14, 0.14, 0.15, 1),
    "pad": (0.25, 0.25, 0.27, 1),
}


def add(parent: Element, tag: str, /, **attributes: str | float | Iterable[float]) -> Element:
    """Append an XML element, writing numbers and lists of numbers as robot formats want them."""
    element = SubElement(parent, tag)
    for key, value in attributes.items():
        text = " ".join(map(str, value)) if isinstance(value, Iterable) else str(value)
        element.set(key, value if isinstance(value, str) else text)
    return element


def to_urdf(name: str, model: RobotModel) -> str:
    """URDF text whose links are named like the robot's tf frames, `<name>/<link>`."""
    robot = Element("robot", name=name)
    for finish, rgba in FINISHES.items():
        add(add(robot, "material", name=finish), "color", rgba=rgba)
    for link in model.links:
        _add_link(add(robot, "link", name=f"{name}/{link.name}"), link)
        if not link.parent:
            continue
        if link.joint:
            joint = add(robot, "joint", name=link.joint.name, type="revolute")
            lower, upper = link.joint.limits
            add(joint, "axis", xyz=link.joint.axis)
            effort, velocity = link.joint.torque, SERVO.top_speed
            add(joint, "limit", lower=lower, upper=upper, effort=effort, velocity=velocity)
        else:
            joint = add(robot, "joint", name=f"{link.name}_mount", type="fixed")
        add(joint, "parent", link=f"{name}/{link.parent}")
        add(joint, "child", link=f"{name}/{link.name}")
        add(joint, "origin", xyz=link.xyz, rpy=link.rpy)
    return tostring(robot, encoding="unicode")


def _add_link(element: Element, link: Link) -> None:
    if link.mass:
        inertial = add(element, "inertial")
        add(inertial, "origin", xyz=link.com)
        add(inertial, "mass", value=link.mass)
        ixx, iyy, izz = link.inertia
        add(inertial, "inertia", ixx=ixx, iyy=iyy, izz=izz, ixy=0, ixz=0, iyz=0)
    for box in link.boxes:
        visual, collision = add(element, "visual"), add(element, "collision")
        add(visual, "material", name=box.finish)
        for shape in visual, collision:
            add(shape, "origin", xyz=box.center, rpy=box.rpy)
            add(add(shape, "geometry"), "box", size=box.size)
