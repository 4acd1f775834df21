"""Numbers, times, frames and poses."""

import math
from collections.abc import Iterable, Sized
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Pose, Quaternion, Twist
from std_msgs.msg import Header

from piphen_ros.scene.errors import BadMessage
from piphen_ros.scene.pose import Pose2, Twist2, Vec2, Vec3, quaternion

LARGEST = 1e6
"""No quantity here comes near this in SI units, and far larger ones overflow when squared."""


def finite(field: str, values: Iterable[float]) -> list[float]:
    """The values, unless one is NaN, infinite or absurd."""
    numbers = list(values)
    for value in numbers:
        if not -LARGEST < value < LARGEST:
            raise BadMessage(f"{field} holds {value}; send finite numbers in SI units")
    return numbers


def at_most(field: str, items: Sized, limit: int) -> None:
    """Refuse an array that is too long."""
    if len(items) > limit:
        raise BadMessage(f"{field} has {len(items)} entries; send at most {limit}")


def expect_frame(header: Header, frame: str) -> None:
    """Refuse a message in another frame."""
    if header.frame_id != frame:
        raise BadMessage(f"unknown frame {header.frame_id!r:.80}; send {frame!r}")


def frame_of(robot: str, link: str) -> str:
    """The tf frame of a robot's link."""
    return f"{robot}/{link}"


def decode_time(stamp: Time) -> float:
    """Seconds. They survive further round trips exactly, so a stamp can be quoted back."""
    return float(stamp.sec + stamp.nanosec / 1e9)


def set_time(stamp: Time, seconds: float) -> None:
    """Fill in a time. Those before zero, such as "never", become zero."""
    whole, fraction = divmod(max(seconds, 0.0), 1.0)
    carry, stamp.nanosec = divmod(round(float(fraction) * 1e9), 10**9)
    stamp.sec = int(whole) + carry


def set_header(header: Header, seconds: float, frame: str = "") -> None:
    """Fill in a header."""
    set_time(header.stamp, seconds)
    header.frame_id = frame


def decode_vector(field: str, vector: Any) -> Vec3:
    """A Point or a Vector3."""
    x, y, z = finite(field, (vector.x, vector.y, vector.z))
    return x, y, z


def set_vector(vector: Any, values: Iterable[float]) -> None:
    """Fill in a Point or a Vector3."""
    vector.x, vector.y, vector.z = map(float, values)


def decode_rotation(field: str, rotation: Quaternion) -> Vec3:
    """Roll, pitch and yaw about fixed axes [rad]."""
    x, y, z, w = finite(field, (rotation.x, rotation.y, rotation.z, rotation.w))
    if abs(math.hypot(x, y, z, w) - 1) > 0.01:
        raise BadMessage(f"{field} is no rotation; send a unit quaternion")
    return (
        math.atan2(2 * (w * x + y * z), w * w - x * x - y * y + z * z),
        math.asin(min(max(2 * (w * y - z * x), -1), 1)),
        math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z),
    )


def decode_yaw(field: str, rotation: Quaternion) -> float:
    """The heading of a rotation [rad]."""
    return decode_rotation(field, rotation)[2]


def decode_pose(field: str, pose: Pose) -> Pose2:
    """A pose, flattened onto the floor."""
    x, y, _ = decode_vector(f"{field}.position", pose.position)
    return Pose2(x, y, decode_yaw(f"{field}.orientation", pose.orientation))


def set_pose(pose: Pose, position: Iterable[float], yaw: float, tilt: Vec2 = (0.0, 0.0)) -> None:
    """Fill in a pose, upright unless it is given a roll and a pitch."""
    set_vector(pose.position, position)
    rotation = pose.orientation
    rotation.x, rotation.y, rotation.z, rotation.w = quaternion(*tilt, yaw)


def decode_twist(twist: Twist) -> Twist2:
    """The planar part of a velocity."""
    forward, left, _ = decode_vector("twist.linear", twist.linear)
    return Twist2(forward, left, decode_vector("twist.angular", twist.angular)[2])


def set_twist(twist: Twist, planar: Twist2) -> None:
    """Fill in a planar velocity."""
    twist.linear.x, twist.linear.y, twist.angular.z = map(float, planar)
