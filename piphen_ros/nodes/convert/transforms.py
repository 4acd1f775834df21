"""The tf tree: map -> <robot>/odom -> <robot>/base_link -> links."""

from collections.abc import Iterable, Mapping

from geometry_msgs.msg import TransformStamped
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from piphen_ros.nodes.convert import basics
from piphen_ros.nodes.convert.body import ODOM_FRAME
from piphen_ros.robot.description import BASE_LINK, Link
from piphen_ros.robot.model import RobotModel
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.room import MAP_FRAME


def base_transforms(
    robot: str, base_in_map: Pose2, base_in_odom: Pose2 | None, stamp: float
) -> list[TransformStamped]:
    """From the map to base_link: by way of odom where that is known, or else directly."""
    odom, base = basics.frame_of(robot, ODOM_FRAME), basics.frame_of(robot, BASE_LINK)
    steps = [(MAP_FRAME, base, base_in_map)]
    if base_in_odom is not None:
        odom_in_map = base_in_map @ base_in_odom.inverse()
        steps = [(MAP_FRAME, odom, odom_in_map), (odom, base, base_in_odom)]
    return [
        _transform(parent, child, (x, y, 0), Rotation.from_euler("z", yaw), stamp)
        for parent, child, (x, y, yaw) in steps
    ]


def decode_odom_in_map(message: TFMessage, robot: str) -> Pose2 | None:
    """A robot's map -> odom, flattened onto the floor, if it is among the transforms."""
    for step in reversed(message.transforms):
        if step.child_frame_id == basics.frame_of(robot, ODOM_FRAME):
            basics.expect_frame(step.header, MAP_FRAME)
            x, y, _ = basics.decode_vector("transform.translation", step.transform.translation)
            return Pose2(x, y, basics.decode_yaw("transform.rotation", step.transform.rotation))
    return None


def joint_transforms(
    robot: str, model: RobotModel, joints: Mapping[str, float], stamp: float
) -> list[TransformStamped]:
    """Each link that a servo moves, in its parent."""
    return [
        _link(robot, link, [joints[link.joint.name] * part for part in link.joint.axis], stamp)
        for link in model.links
        if link.joint
    ]


def fixed_transforms(robot: str, model: RobotModel, stamp: float) -> list[TransformStamped]:
    """Each link that is bolted to its parent."""
    fixed = (link for link in model.links if link.parent and not link.joint)
    return [_link(robot, link, [0.0, 0.0, 0.0], stamp) for link in fixed]


def _link(robot: str, link: Link, turn: list[float], stamp: float) -> TransformStamped:
    rotation = Rotation.from_euler("xyz", link.rpy) * Rotation.from_rotvec(turn)
    parent, child = basics.frame_of(robot, link.parent), basics.frame_of(robot, link.name)
    return _transform(parent, child, link.xyz, rotation, stamp)


def _transform(
    parent: str, child: str, position: Iterable[float], rotation: Rotation, stamp: float
) -> TransformStamped:
    message = TransformStamped(child_frame_id=child)
    basics.set_header(message.header, stamp, parent)
    basics.set_vector(message.transform.translation, position)
    quaternion = message.transform.rotation
    quaternion.x, quaternion.y, quaternion.z, quaternion.w = rotation.as_quat().tolist()
    return message
