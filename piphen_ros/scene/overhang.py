"""How far one block sticks out over the end of another."""

import math

from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Pose2

DARING = 0.8
"""A stack is at the edge of stability from this share of the critical overhang up."""


def overhang(item: SceneObject, support: SceneObject) -> float:
    """How far an object's long axis runs on beyond the outline of its support [m].

    It is negative if both ends lie within. The object's centre must be over the support.
    """
    return item.size[0] / 2 - min(_way_out(item, support, turn) for turn in (0.0, math.pi))


def critical_share(item: SceneObject, support: SceneObject) -> float:
    """The overhang over that at which a uniform block tips: half its length."""
    return overhang(item, support) / (item.size[0] / 2)


def overhanging(item: SceneObject, support: SceneObject, heading: float, by: float) -> SceneObject:
    """The object along a support's middle, sticking out `by` [m] at the side facing `heading`."""
    quarter = round((heading - support.yaw) / (math.pi / 2))
    axis = support.footprint.pose @ Pose2(yaw=quarter * math.pi / 2)
    x, y, yaw = axis @ Pose2((support.size[quarter % 2] - item.size[0]) / 2 + by)
    return item.resting_at(x, y, support.top, yaw)


def _way_out(item: SceneObject, support: SceneObject, turn: float) -> float:
    """From the object's centre to the support's outline, at an angle to its long axis [m]."""
    x, y, yaw = support.footprint.pose.inverse() @ item.footprint.pose @ Pose2(yaw=turn)
    axes = zip((x, y), (math.cos(yaw), math.sin(yaw)), support.size[:2], strict=True)
    return min((math.copysign(side / 2, step) - at) / step for at, step, side in axes if step)
