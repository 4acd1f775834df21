"""A load's way across the floor, which turns it lengthwise wherever it would not fit otherwise.

The grid search and the optimiser are those of a single robot's route. Here they work on poses.
"""

import math
from functools import lru_cache

import numpy as np

from piphen_ros.control.carrying.formation import Formation
from piphen_ros.control.floor import FloorGrid, wall_distances
from piphen_ros.control.offline import finished
from piphen_ros.control.optimiser import optimise
from piphen_ros.control.timing import resample
from piphen_ros.scene.pose import Array, Pose2
from piphen_ros.scene.room import Room
from piphen_ros.scene.skills import Code, SkillFailed

MARGIN = 0.2
"""Kept between the team and anything fixed, where there is room for it [m]."""
_LEAST = 0.03
"""A route that comes closer than this is none [m]."""
_SPACING, _MAX_KNOTS, _FINE = 0.35, 120, 0.05
_grid = lru_cache(8)(FloorGrid)


class Route:
    """Poses of a load in the map, by distance. A radian counts as `lever` [m] of it.

    Attributes:
        poses: Close together and evenly spaced, with headings that never jump, shape (K, 3).
        along: How far each is from the first [m], shape (K,).
        length: [m].
    """

    def __init__(self, knots: Array, lever: float) -> None:
        self._lever = lever
        steps = np.linalg.norm(np.diff(knots, axis=0) * (1, 1, lever), axis=1)
        at_knots = np.append(0.0, np.cumsum(steps + 1e-9))
        self.length = float(at_knots[-1])
        self.along = np.linspace(0.0, self.length, math.ceil(self.length / _FINE) + 1)
        self.poses = resample(knots, at_knots, self.along)
        self._points = self.poses[:, :2] @ (1, 1j)

    def locate(self, pose: Array) -> float:
        """How far along the nearest of the poses is [m]."""
        turns = (self.poses[:, 2] - pose[2] + math.pi) % math.tau - math.pi
        gaps = np.hypot(np.abs(self._points - complex(*pose[:2])), self._lever * turns)
        return float(self.along[gaps.argmin()])

    def at(self, distance: float) -> Array:
        """The pose that is nearest to so far along [m]."""
        index = round(min(max(distance / self.length, 0.0), 1.0) * (len(self.along) - 1))
        return self.poses[index]


def plan(room: Room, team: Formation, start: Pose2, goal: Pose2) -> Route:
    """A short and smooth route from one pose of the load to another.

    Raises:
        SkillFailed: If the team does not fit through, or at either end.
    """
    grid = _grid(room, math.ceil(50 * (team.hull.half_y + team.hull.radius)) / 50)
    _, cells = grid.search(start[:2], goal[:2], np.ones(len(grid.cells)))
    if cells:
        scale = np.array([1, 1, team.lever])
        seed = _posed(room, team, np.vstack([start[:2], grid.cells[cells[1:-1]], goal[:2]]))
        seed[:, 2] = _headings(seed[:, 2], start.yaw, goal.yaw)

        def spare(knots: Array) -> tuple[Array, Array]:
            gaps, jacobian = clearances(room, team, knots / scale)
            return gaps - MARGIN, jacobian / scale

        route = Route(finished(optimise(seed * scale, spare, 40.0, None, 24)) / scale, team.lever)
        if clearances(room, team, route.poses)[0].min() > _LEAST:
            return route
    raise SkillFailed(Code.BLOCKED, f"no way for the load to ({goal.x:.2f}, {goal.y:.2f})")


def clearances(room: Room, team: Formation, poses: Array) -> tuple[Array, Array]:
    """From the team's D discs to the room's W outlines, at poses of shape (T, 3).

    Returns:
        The gaps [m], shape (T, D W), and their derivatives by the pose, shape (T, D W, 3).
    """
    centres, radii = team.discs
    arms = np.exp(1j * poses[:, 2:]) * centres
    points = poses[:, None, :2] + np.stack([arms.real, arms.imag], -1)
    gaps, away = wall_distances(room, points.reshape(-1, 2))
    turning = (away @ (1, 1j) * arms.reshape(-1, 1).conj()).imag
    gaps = gaps.reshape(*arms.shape, -1) - radii[:, None]
    return gaps.reshape(len(poses), -1), np.dstack([away, turning]).reshape(len(poses), -1, 3)


def _posed(room: Room, team: Formation, points: Array) -> Array:
    """Even knots on a path. Their heading is along it where the team cannot turn, else NaN."""
    along = np.append(0.0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1) + 1e-9))
    count = min(max(math.ceil(along[-1] / _SPACING), 8), _MAX_KNOTS)
    at = np.linspace(0.0, along[-1], count)
    knots, behind, ahead = (resample(points, along, at + s * team.lever) for s in (0, -1, 1))
    narrow = wall_distances(room, knots)[0].min(1) < team.hull.extent
    return np.column_stack([knots, np.where(narrow, np.angle((ahead - behind) @ (1, 1j)), np.nan)])


def _headings(axes: Array, start: float, end: float) -> Array:
    """Headings between two, along the axes that are not NaN. The end that turns less leads."""
    given = np.flatnonzero(~np.isnan(axes[1:-1])) + 1
    forwards = np.unwrap(axes[given], period=math.pi)
    turns = [np.unwrap([start, *(forwards + flip), end]) for flip in (0.0, math.pi)]
    best = min(turns, key=lambda headings: np.abs(np.diff(headings)).sum())
    return np.interp(np.arange(len(axes)), [0, *given, len(axes) - 1], best)
