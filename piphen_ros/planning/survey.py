"""Where to stand and where to look, to see everything on the surfaces."""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from piphen_ros.control.floor import wall_distances
from piphen_ros.control.stations import is_clear, standoff
from piphen_ros.planning.task import Task
from piphen_ros.robot.base import Base
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Pose2, Vec3, vec3
from piphen_ros.scene.room import Room, Surface

_BERTH, _CORNERS = 1.5, 2.5
"""Each robot needs this much of the way round a surface, to which the corners add that [m]."""
_PASSING, _HALF_WIDTH = 1.2, 0.35
"""A robot passes one at work this far from the surface, with that much room around it [m]."""


class Viewpoint(NamedTuple):
    """A point on a surface's edge, facing inwards, and what to look at from there."""

    surface: str
    edge: Pose2
    points: tuple[Vec3, ...]

    def pose(self, base: Base) -> Pose2:
        """Where a robot with this base stands."""
        return self.edge @ Pose2(-standoff(base))


@lru_cache(64)
def berths(room: Room, surface: Surface) -> int:
    """How many robots can work round a surface and still get past one another."""
    outline = surface.footprint
    lane = outline._replace(radius=_PASSING).outline(0.1)
    passable = (wall_distances(room, lane)[0].min(1) > _HALF_WIDTH).mean()
    return max(2, round(passable * (4 * (outline.half_x + outline.half_y) + _CORNERS) / _BERTH))


def nearest_crew(room: Room, poses: Mapping[str, Pose2]) -> list[str]:
    """The robots that are nearest to a surface, as many as the room has berths for."""

    def remoteness(robot: str) -> float:
        x, y, _ = poses[robot]
        return room.nearest_surface(x, y).footprint.distance(x, y)

    size = sum(berths(room, surface) for surface in room.surfaces)
    return list(poses) if len(poses) <= size else sorted(poses, key=remoteness)[:size]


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
                view = Viewpoint(surface.name, edge, tuple(map(vec3, edge.apply(glances))))
                if is_clear(room, base, view.pose(base), 0.02):
                    found.append(view)
    return found


def surfaces_for(task: Task, room: Room, known: Iterable[SceneObject]) -> list[str]:
    """The surfaces that a task begins with a look at. The others are searched if need be.

    They are those that its goals name, and those on which something that it names has been
    seen. A task that wants a `look`, an assembly, or `all` of something, needs them all.
    """
    everywhere = task.look or task.assembles
    if everywhere or any(goal.count == "all" or len(room.surfaces) == 1 for goal in task.goals):
        return [surface.name for surface in room.surfaces]
    named = (kind for goal in task.goals for kind in (goal.onto, goal.origin) if kind)
    places = [place for kind in named for place in kind.supports((), room)]
    points = [item.position[:2] for item in (*places, *filter(task.names, known))]
    points += [goal.at for goal in task.goals if goal.at]
    return sorted({room.nearest_surface(*point).name for point in points})


class Survey:
    """The looks that a task still needs. One that fails is tried once more.

    Args:
        room: The map.
        base: The widest of the robots'.
        surfaces: The names of those that get a glance.

    Attributes:
        pending: Viewpoints that no robot has set off for.
        unseen: Those of the surfaces that nobody has looked at yet.
        thorough: Whether the close looks have been asked for.
    """

    def __init__(self, room: Room, base: Base, surfaces: list[str]) -> None:
        self._room, self._base, self._surfaces = room, base, surfaces
        self._failed: set[Viewpoint] = set()
        self.pending: list[Viewpoint] = []
        self.unseen = list(surfaces)
        self.thorough = False

    @property
    def partial(self) -> bool:
        """Whether some surface of the room is in none of the looks that have been asked for."""
        return not self.thorough and len(self._surfaces) < len(self._room.surfaces)

    def glance(self) -> None:
        """Ask for a look from each long side."""
        views = viewpoints(self._room, self._base, thorough=False)
        self.pending += [v for v in views if v.surface in self._surfaces and v not in self.pending]

    def look_closely(self) -> None:
        """Ask for close looks from all round every surface of the room."""
        self.thorough = True
        self.pending += viewpoints(self._room, self._base, thorough=True)

    def report(self, view: Viewpoint, *, seen: bool) -> None:
        """Record how a look went."""
        if seen:
            self.unseen = [name for name in self.unseen if name != view.surface]
        elif view not in self._failed:
            self._failed.add(view)
            self.pending.append(view)
