"""What the base's policy is shown: its goal, and the surfaces and teammates around it.

Nothing here searches for a path. Every value is of the order of one, and none changes when the
whole scene is moved or turned.
"""

import math
from typing import NamedTuple

import numpy as np

from piphen_ros.control.envelope import TOP_SPEEDS
from piphen_ros.control.outlines import outline_distance
from piphen_ros.scene.kernel import kernel
from piphen_ros.scene.pose import Array

COURSE_STEP = 0.5
"""A teammate's course has a position this often [s]."""
_RAYS = 16
_MEETINGS = ((0.0, 8.0), (1.0, 8.0), (2.0, 1.0), (5.0, 1.0))
"""Teammates are sensed this far ahead [s], with a nearness that falls off this fast [1/m]."""
FLOOR_SENSES = 8 + 10 + 9 + _RAYS + 3 * len(_MEETINGS)
_SPEED = TOP_SPEEDS[-1]
_REGAIN = 0.15
_SIGHT, _NEAR_SIGHT = 1.6, 0.7


class _Floor(NamedTuple):
    walls: Array
    courses: Array
    reaches: Array
    slack: Array


@kernel
def sense_floor(
    place: Array, goal: Array, turn: float, walls: Array, courses: Array, reaches: Array
) -> Array:
    """For the base: the goal, the free floor and the teammates, in axes that point at the goal.

    Args:
        place: The pivot's x and y [m], and the time since the courses began [s].
        goal: Its x and y [m].
        turn: How far the base has still to turn [rad].
        walls: Footprints that the pivot must keep out of, after one that it must keep in.
        courses: Where each teammate will be [m], shape (R, T, 2).
        reaches: How far to keep from each [m], shape (R,).
    """
    x, y, _ = place
    distance, bearing = math.hypot(goal[0] - x, goal[1] - y), math.atan2(goal[1] - y, goal[0] - x)
    floor = _Floor(walls, courses, reaches, _slack(place, goal, walls, courses, reaches))
    whole, sight = max(math.hypot(distance, _SPEED * turn), 1e-9), min(distance, 2 * _SIGHT)
    free = _ray(floor, place, bearing, sight)
    senses = np.zeros(FLOOR_SENSES)
    senses[:4] = distance / whole, _SPEED * turn / whole, turn / 3, min(distance / 2, 2.0)
    senses[4:8] = (
        min(distance / 0.15, 1.0),
        min(distance / 0.7, 1.0),
        free / 2,
        1.0 * (free < sight),
    )
    if free < sight:
        _sense_openings(senses[8:18], floor, place, goal, bearing, distance)
    _sense_walls(senses[18:27], walls, place, goal, bearing)
    for ray in range(_RAYS):
        heading = bearing + ray * math.tau / _RAYS
        senses[27 + ray] = 1 - _ray(floor, place, heading, _NEAR_SIGHT) / _NEAR_SIGHT
    _sense_teammates(senses[27 + _RAYS :], floor, place, bearing, distance)
    return senses


@kernel
def _sense_openings(
    senses: Array, floor: _Floor, place: Array, goal: Array, bearing: float, distance: float
) -> None:
    """How wide what is in the way looks to each side, from here and from the goal."""
    arrival, sight = (
        np.array([goal[0], goal[1], place[2] + distance / _SPEED]),
        min(distance, _SIGHT),
    )
    for column, side in ((0, 1.0), (4, -1.0)):
        angle = _opening(floor, place, bearing, side, sight)
        back = _opening(floor, arrival, bearing + math.pi, -side, sight)
        senses[column : column + 4] = angle, 1 - math.cos(angle), math.sin(angle), back
    senses[8] = math.tanh(5 * (senses[0] - senses[4]))
    senses[9] = math.tanh(5 * (senses[0] + senses[3] - senses[4] - senses[7]))


@kernel
def _sense_walls(senses: Array, walls: Array, place: Array, goal: Array, bearing: float) -> None:
    """The way out of the nearest wall, and the middle of the wall that is most in the way."""
    x, y, least = place[0], place[1], math.inf
    for index in range(len(walls)):
        gap = _wall(walls, index, x, y)
        away_x = _wall(walls, index, x + 1e-4, y) - gap
        away_y = _wall(walls, index, x, y + 1e-4) - gap
        _note(senses, away_x, away_y, bearing, math.exp(-8 * max(gap, -0.08)))
    for index in range(1, len(walls)):
        across = _wall(walls, index, (x + goal[0]) / 2, (y + goal[1]) / 2)
        if across < least:
            ahead, left = _turned(walls[index, 0] - x, walls[index, 1] - y, bearing)
            least = across
            senses[3:7] = (
                math.tanh(ahead),
                math.tanh(left),
                math.tanh(20 * left),
                math.tanh(3 * across),
            )
        senses[7] = max(senses[7], math.exp(-8 * max(_wall(walls, index, goal[0], goal[1]), 0.0)))
    senses[8] = math.exp(-2 * max(_wall(walls, 0, x, y), 0.0))


@kernel
def _sense_teammates(
    senses: Array, floor: _Floor, place: Array, bearing: float, distance: float
) -> None:
    """Where the nearest will be at each of _MEETINGS, if it is nearer than the goal."""
    for mate in range(len(floor.courses)):
        for index, (later, fall) in enumerate(_MEETINGS):
            x, y = _at(floor.courses[mate], place[2] + later)
            gap = math.hypot(x - place[0], y - place[1]) - floor.reaches[mate]
            if gap < distance:
                nearness = math.exp(-fall * max(gap, -0.1))
                _note(senses[3 * index :], x - place[0], y - place[1], bearing, nearness)


@kernel
def _note(senses: Array, dx: float, dy: float, bearing: float, nearness: float) -> None:
    """Keep the nearness and the direction of the nearest thing so far."""
    if nearness > senses[0]:
        ahead, left = _turned(dx, dy, bearing)
        scale = nearness / max(math.hypot(dx, dy), 1e-12)
        senses[:3] = nearness, scale * ahead, scale * left


@kernel
def _turned(dx: float, dy: float, bearing: float) -> tuple[float, float]:
    cos, sin = math.cos(bearing), math.sin(bearing)
    return cos * dx + sin * dy, cos * dy - sin * dx


@kernel
def _wall(walls: Array, index: int, x: float, y: float) -> float:
    return outline_distance(walls[index], x, y) * (1 if index else -1)


@kernel
def _at(course: Array, time: float) -> tuple[float, float]:
    along = min(max(time / COURSE_STEP, 0.0), len(course) - 1.001)
    step, share = int(along), along % 1
    return (
        (1 - share) * course[step, 0] + share * course[step + 1, 0],
        (1 - share) * course[step, 1] + share * course[step + 1, 1],
    )


@kernel
def _slack(place: Array, goal: Array, walls: Array, courses: Array, reaches: Array) -> Array:
    """How far the robot, and its goal, are inside each wall and teammate [m], shape (W + R, 2)."""
    gaps = np.empty((len(walls) + len(courses), 2))
    for column, (x, y, time) in enumerate(
        ((place[0], place[1], place[2]), (goal[0], goal[1], math.inf))
    ):
        for index in range(len(walls)):
            gaps[index, column] = _wall(walls, index, x, y)
        for mate in range(len(courses)):
            mate_x, mate_y = _at(courses[mate], time)
            gaps[len(walls) + mate, column] = math.hypot(mate_x - x, mate_y - y) - reaches[mate]
    return np.maximum(0.005 - gaps, 0.0)


@kernel
def _excused(slack: Array, gone: float) -> float:
    """A robot that starts too close must draw away, but may come as close as its goal is."""
    return max(slack[0] - _REGAIN * gone, slack[1])


@kernel
def _ray(floor: _Floor, place: Array, heading: float, sight: float) -> float:
    """How far the robot could drive straight on before it met a wall or a teammate [m]."""
    walls, courses, reaches, slack = floor
    cos, sin, gone = math.cos(heading), math.sin(heading), 0.0
    while gone < sight:
        x, y, room = place[0] + cos * gone, place[1] + sin * gone, math.inf
        for index in range(int(gone > _NEAR_SIGHT), len(walls)):  # A far edge bars no way.
            room = min(room, _wall(walls, index, x, y) + _excused(slack[index], gone))
        for mate in range(len(courses)):
            mate_x, mate_y = _at(courses[mate], place[2] + gone / _SPEED)
            gap = math.sqrt((mate_x - x) ** 2 + (mate_y - y) ** 2) - reaches[mate]
            gap += _excused(slack[len(walls) + mate], gone)
            room = min(room, gap / 2)  # It may come as fast as we go.
        if room < 0:
            return max(gone + room, 0.0)
        gone += max(room, 0.06)
    return sight


@kernel
def _opening(floor: _Floor, place: Array, bearing: float, side: float, sight: float) -> float:
    """The least turn to one side that gives a free run [rad]."""
    angle, step, halving = 0.0, math.pi / 12, False
    while step > 0.02 and angle < 3:
        free = _ray(floor, place, bearing + side * (angle + step), sight) >= sight
        halving |= free
        angle += step * (not free)
        step /= 1 + halving
    return angle
