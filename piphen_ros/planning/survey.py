"""Where to stand and where to look, to see everything on the surfaces."""

import math
from typing import NamedTuple

from piphen_ros.control.stations import is_clear, standoff
from piphen_ros.robot.base import Base
from piphen_ros.scene.pose import Pose2, Vec3, vec3
from piphen_ros.scene.room import Room


class Viewpoint(NamedTuple):
    """A point on a surface's edge, facing inwards, and what to look at from there."""

    edge: Pose2
    points: tuple[Vec3, ...]

    def pose(self, base: Base) -> Pose2:
        """Where a robot with this base stands."""
        return self.edge @ Pose2(-standoff(base))


def viewpoints(room: Room, base: Base, *, thorough: bool) -> list[Viewpoint]:
    """A glance from each long side or, if thorough, close looks from all round."""
    found = []
    for surface in room.surfaces:
        outline = surface.footprint
        for quarter in range(4):
            depth, width = (outline.half_x, outline.half_y)[:: -1 if quarter % 2 else 1]
            side = outline.pose @ Pose2(yaw=quarter * math.pi / 2) @ Pose2(-depth)
            count = math.ceil(2 * width / (0.75 if thorough else 1.3))
            for index in range(count if thorough or width >= depth else 0):
                edge = side @ Pose2(0, width * ((2 * index + 1) / count - 1))
                glances = [(0.25, sign * 0.6 * width / count, surface.height) for sign in (1, -1)]
                view = Viewpoint(edge, tuple(map(vec3, edge.apply(glances))))
                if is_clear(room, base, view.pose(base), 0.02):
                    found.append(view)
    return found
