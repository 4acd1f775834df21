"""Where a robot stands to work on an object. The brain reserves these places; skills go to them."""

import math
from dataclasses import dataclass
from typing import Self

from piphen_ros.control.grasps import by_rim, grasps
from piphen_ros.robot.arm import Arm
from piphen_ros.robot.base import Base
from piphen_ros.robot.description import SKIRT
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Pose2, Vec2
from piphen_ros.scene.room import Room, Surface

DOCKED = SKIRT.size[0] / 2
"""The closest that base_link comes to a surface's edge [m]."""
MAX_INSET = 0.16
"""The furthest in from an edge that the tool reaches from above [m]."""
WALL_MARGIN = 0.06
"""Kept between a travelling robot's swept circle and anything fixed [m]."""
_PLINTH = 0.015
"""The skirt goes under a table, but stays this far from a surface that is `solid` [m]."""
_EASY_REACH = 0.28
_HEIGHTS = (0.62, 0.80)
"""Surfaces between these heights can be worked on from above [m]."""


@dataclass(frozen=True)
class Station:
    """A step back from a surface, where the camera sees the spot, and the step in to reach it.

    Attributes:
        pose: Of base_link for looking, in the map.
        gap: From there to the surface's edge, less what is kept clear of a solid one [m].
        base: The robot's base.
    """

    pose: Pose2
    gap: float
    base: Base

    @classmethod
    def before(cls, surface: Surface, pose: Pose2, base: Base) -> Self:
        """That of a robot which stands facing a surface."""
        return cls(pose, surface.footprint.distance(*pose[:2]) - _PLINTH * surface.solid, base)

    @property
    def space(self) -> Footprint:
        """The floor that the robot sweeps while it works here."""
        half = (self.gap - DOCKED) / 2
        return Footprint(*self.pose @ self.base.pivot @ Pose2(half), half, 0, self.base.radius)

    def advance(self, distance: float) -> float:
        """How far to step in to work on something that is `distance` ahead of base_link [m]."""
        return min(max(distance - _EASY_REACH, 0.0), self.gap - DOCKED)


def is_clear(room: Room, base: Base, pose: Pose2, margin: float = 0.0) -> bool:
    """Whether a robot at `pose` can turn on the spot."""
    x, y, _ = pose @ base.pivot
    nearest = min(outline.distance(x, y) for outline in room.obstacles)
    return min(nearest, -room.floor.distance(x, y)) >= base.radius + margin


def standoff(base: Base) -> float:
    """From base_link to a surface's edge when the robot faces it and can just turn [m]."""
    return base.pivot.x + base.radius + WALL_MARGIN + 0.005


def workable(surface: Surface) -> bool:
    """Whether the arms can work on a surface at all."""
    return _HEIGHTS[0] <= surface.height <= _HEIGHTS[1]


def station_for(
    room: Room, base: Base, arm: Arm, item: SceneObject, home: Vec2 | None = None
) -> Station | None:
    """The station at the nearest edge from which an object can be reached, if there is one.

    A narrow counter may part the room. If the object is in reach from both of its sides, a robot
    keeps to that of its `home`.
    """
    x, y, _ = item.position
    surface = room.surface_at(x, y)
    if surface is None or not workable(surface) or not grasps(item, 0):
        return None
    outline = surface.footprint
    local = outline.pose.inverse() @ Pose2(x, y)
    insets = (
        outline.half_x + local.x,
        outline.half_y + local.y,
        outline.half_x - local.x,
        outline.half_y - local.y,
    )
    found, clear = {}, _PLINTH * surface.solid
    for inset, quarter in sorted(zip(insets, range(4), strict=True)):
        facing = Pose2(x, y, outline.yaw + quarter * math.pi / 2)
        # The object lies a little inboard of the arm, where the arm does not hide it.
        pose = facing @ Pose2(-inset - standoff(base), -0.8 * float(arm.pan_axis[1]))
        in_reach = inset - by_rim(item) * item.size[0] / 2 <= MAX_INSET - clear
        if in_reach and is_clear(room, base, pose, 0.02):
            found[quarter] = pose
    if not found:
        return None
    nearest = next(iter(found))
    sides = [pose for quarter, pose in found.items() if quarter % 2 == nearest % 2]
    pose = min(sides, key=lambda pose: (pose.inverse() @ Pose2(*home)).x) if home else sides[0]
    return Station(pose, standoff(base) - clear, base)
