"""A team among walls and traffic: how much room it has, and its best twists for a few seconds.

Poses are the load's, in the map, as arrays of x, y and yaw. An effort is a twist as a share of the
team's speed, in which turning counts by the team's lever. Its length is at most one.
"""

import cmath
import math
from typing import NamedTuple, Self

import numpy as np

from piphen_ros.control.carrying.formation import Formation, Points
from piphen_ros.scene.kernel import kernel
from piphen_ros.scene.pose import Array
from piphen_ros.scene.room import Room

COURSE_STEP = 5.0
"""A course has a position this often [s]."""
STRIDE, STRIDES = 1.2, 5
"""The teacher plans so many efforts, each for this long [s]."""
FAR = 1.0
"""A wider gap than this counts as this [m]."""
_MARGINS, _WEIGHTS = (0.2, 0.55), (12.0, 8.0)
"""From walls and from traffic [m], and what falling short of each costs [1/m]."""
_SOFT, _THRIFT = 0.05, 0.03
"""Closer than this to a target, its pull fades [m]; and what an effort costs."""
_RATES = np.geomspace(0.6, 0.004, 60)


class Setting(NamedTuple):
    """All that steering knows. Make one with `Setting.of`.

    Attributes:
        centres: Of the team's discs, in the load's frame [m], and their `radii`.
        extent: Of the team's hull [m]. Its `lever` [m] and `speed` [m/s] are as in `Formation`.
        walls: Footprints to keep out of, after one to keep in, shape (W, 6).
        courses: Where M round things will be [m], every COURSE_STEP, shape (M, T).
        sizes: Their radii [m].
    """

    centres: Points
    radii: Array
    extent: float
    lever: float
    speed: float
    walls: Array
    courses: Points
    sizes: Array

    @classmethod
    def of(cls, room: Room, team: Formation) -> Self:
        """With no traffic."""
        walls = np.array([room.floor, *room.obstacles], float)
        traffic = np.empty((0, 2), complex), np.empty(0)
        return cls(*team.discs, team.hull.extent, team.lever, team.speed, walls, *traffic)

    def among(self, courses: Points, sizes: Array) -> Self:
        """With this traffic."""
        return self._replace(courses=np.ascontiguousarray(courses), sizes=sizes)

    @property
    def scale(self) -> Array:
        """An effort times this is a twist."""
        return np.array([self.speed, self.speed, self.speed / self.lever])


def teach(setting: Setting, pose: Array, goal: Array, time: float) -> Array:
    """The trajectory optimiser's effort towards a goal, at `time` [s] into the courses."""
    targets, rest = (np.tile(goal, (STRIDES, 1)), 1.0), np.zeros((STRIDES, 3))
    efforts = rest.copy()
    descend(setting, pose, targets, (time, STRIDE), efforts, (rest, _THRIFT), _RATES)
    return efforts[0]


@kernel
def descend(
    setting: Setting,
    pose: Array,
    targets: tuple[Array, float],
    clock: tuple[float, float],
    efforts: Array,
    anchor: tuple[Array, float],
    rates: Array,
) -> None:
    """Improve K efforts in place by projected gradient descent, with each one's step normalised.

    The cost is the distance from a target after each effort, plus squared shortfalls of room.

    Args:
        setting: What to keep clear of.
        pose: The present one.
        targets: Poses, shape (K, 3), and the weight of the distance from each.
        clock: The present time in the courses, and how long each effort lasts [s].
        efforts: Shape (K, 3).
        anchor: Other efforts, and the weight of half the squared distance from them.
        rates: The length of each step of descent.
    """
    (time, stride), (held, weight), count = clock, anchor, len(efforts)
    poses, sizes = np.empty((count, 3)), np.zeros(count)
    for iteration, rate in enumerate(rates):
        for knot in range(count):
            move(setting, poses[knot - 1] if knot else pose, efforts[knot], stride, poses[knot])
        pull, twist = 0j, 0.0
        for knot in range(count - 1, -1, -1):
            then = time + (knot + 1) * stride
            force, torque = _slope(setting, poses[knot], targets[0][knot], targets[1], then)
            pull, twist = pull + force, twist + torque
            reach, effort = stride * setting.speed, efforts[knot]
            x = reach * pull.real + weight * (effort[0] - held[knot, 0])
            y = reach * pull.imag + weight * (effort[1] - held[knot, 1])
            turn = reach * twist + weight * (effort[2] - held[knot, 2])
            sizes[knot] += (x * x + y * y + turn * turn - sizes[knot]) * (0.3 if iteration else 1)
            step = rate / math.sqrt(sizes[knot] + 1e-3)
            x, y, turn = effort[0] - step * x, effort[1] - step * y, effort[2] - step * turn
            length = max(math.sqrt(x * x + y * y + turn * turn), 1.0)
            effort[0], effort[1], effort[2] = x / length, y / length, turn / length


@kernel
def move(setting: Setting, pose: Array, effort: Array, seconds: float, out: Array) -> None:
    """Write the pose to which an effort leads."""
    reach = seconds * setting.speed
    out[0], out[1] = pose[0] + reach * effort[0], pose[1] + reach * effort[1]
    out[2] = pose[2] + reach * effort[2] / setting.lever


@kernel
def error(setting: Setting, pose: Array, goal: Array) -> tuple[complex, float]:
    """From a pose to a goal: the way in the map, and the shorter turn times the lever [m]."""
    turn = (goal[2] - pose[2] + math.pi) % math.tau - math.pi
    return complex(goal[0] - pose[0], goal[1] - pose[1]), turn * setting.lever


@kernel
def gaps(setting: Setting, poses: Array, times: Array) -> Array:
    """From the team to the nearest wall, and to traffic, at T timed poses [m], shape (T, 2)."""
    least = np.empty((len(poses), 2))
    for index in range(len(poses)):
        for kind in range(2):
            least[index, kind] = crowding(setting, poses[index], times[index], kind)[0]
    return least


@kernel
def crowding(setting: Setting, pose: Array, time: float, kind: int) -> tuple[float, complex, float]:
    """How close the walls (kind 0) or the traffic (kind 1) are.

    Returns:
        The least gap [m]; and the sum of each shortfall times the way in which its gap grows,
        by the position and by the turn.
    """
    centre, axis = complex(pose[0], pose[1]), cmath.rect(1.0, pose[2])
    least, push, torque = FAR, 0j, 0.0
    reach = FAR + setting.extent
    for index in range(len(setting.courses) if kind else len(setting.walls)):
        if kind:
            middle, back = position(setting.courses[index], time), 1 + 0j
            shape = 0.0, 0.0, setting.sizes[index], 1.0
        else:
            wall = setting.walls[index]
            middle, back = complex(wall[0], wall[1]), cmath.rect(1.0, -wall[2])
            shape = wall[3], wall[4], wall[5], 1.0 if index else -1.0
        offset, turned = (centre - middle) * back, axis * back
        gap, away, arm = FAR, 0j, 0j
        for disc in range(len(setting.radii) * (_outside(shape, offset)[0] < reach)):
            distance, normal = _outside(shape, offset + turned * setting.centres[disc])
            if distance - setting.radii[disc] < gap:
                gap, away, arm = distance - setting.radii[disc], normal, setting.centres[disc]
        least, short = min(least, gap), max(_MARGINS[kind] - gap, 0.0)
        push += short * away * back.conjugate()
        torque += short * ((turned * arm).conjugate() * away).imag / setting.lever
    return least, push, torque


@kernel
def position(course: Points, time: float) -> complex:
    """On a course, which goes straight on after its last point."""
    step = min(int(time / COURSE_STEP), len(course) - 2)
    return course[step] + (time / COURSE_STEP - step) * (course[step + 1] - course[step])


@kernel
def _slope(
    setting: Setting, pose: Array, target: Array, weight: float, time: float
) -> tuple[complex, float]:
    """Of one knot's cost, by its position and its turn."""
    way, turn = error(setting, pose, target)
    pull = -weight / math.sqrt(way.real**2 + way.imag**2 + turn**2 + _SOFT**2)
    force, torque = pull * way, pull * turn
    for kind in range(2):
        _, push, twist = crowding(setting, pose, time, kind)
        force, torque = force - 2 * _WEIGHTS[kind] * push, torque - 2 * _WEIGHTS[kind] * twist
    return force, torque


@kernel
def _outside(shape: tuple[float, float, float, float], point: complex) -> tuple[float, complex]:
    """Signed distance and its gradient, given a footprint's half sizes, its radius and a sign."""
    half_x, half_y, radius, sign = shape
    x, y = abs(point.real) - half_x, abs(point.imag) - half_y
    if x > 0 and y > 0:
        distance = math.sqrt(x * x + y * y)
        x, y = x / distance, y / distance
    else:
        distance, x, y = max(x, y), 1.0 * (x > y), 1.0 * (x <= y)
    normal = complex(math.copysign(x, point.real), math.copysign(y, point.imag))
    return sign * (distance - radius), sign * normal
