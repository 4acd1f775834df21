"""What the policies are shown: the goal, and the graph's geometry as the moving part meets it.

Nothing here searches for a path. Every value is of the order of one, and none changes when the
whole scene is moved or turned.
"""

import math

import numpy as np

from piphen_ros.control.envelope import TOP_SPEEDS, margins, outline_distance
from piphen_ros.control.trajopt import EFFORT
from piphen_ros.scene.kernel import kernel
from piphen_ros.scene.pose import Array

SHARES = np.array([0, 0.08, 0.18, 0.3, 0.45, 0.6, 0.8, 1])
"""Where, on the straight way to its goal, an arm's clearances are taken."""
GOAL_SENSES = 9
ARM_SENSES = GOAL_SENSES + 7 * len(SHARES)

COURSE_STEP = 0.5
"""A teammate's course has a position this often [s]."""
_RAYS = 16
FLOOR_SENSES = 24 + _RAYS + 9
_SPEED = TOP_SPEEDS[-1]
_SIGHT, _NEAR_SIGHT = 1.6, 0.7


def warm_up() -> None:
    """Compile the kernels, or load them, before a control loop needs them."""
    sense_reach(np.ones(6), np.ones((len(SHARES), 1)), np.ones((len(SHARES), 1, 6)))
    sense_floor(np.zeros(3), np.ones(2), 0.0, np.ones((2, 6)), np.ones((1, 2, 2)), np.ones(1))


@kernel
def sense_reach(error: Array, clearances: Array, jacobians: Array) -> Array:
    """For an arm: the way to its goal, and how each point on that way is pushed aside.

    Args:
        error: From the present configuration to the goal, shape (6,).
        clearances: Of the spheres at SHARES of the way [m], shape (T, P). A slide, which is
            meant to touch, has no spheres.
        jacobians: Of those, shape (T, P, 6).
    """
    senses = np.zeros(ARM_SENSES)
    seconds = max(np.abs(error / TOP_SPEEDS).max(), 1e-9)
    senses[:6] = error / TOP_SPEEDS / seconds
    senses[6], senses[7] = min(seconds, 2.0), min(5 * seconds, 1.0)
    if not clearances.size:
        return senses
    senses[8] = 1
    spare = clearances - margins(clearances[0], clearances[-1], SHARES, seconds)
    for step, share in enumerate(SHARES):
        row = senses[GOAL_SENSES + 7 * step :]
        row[0] = math.tanh(15 * clearances[step].min())
        # The least change of configuration that frees the worst sphere, as a change of direction.
        sphere = spare[step].argmin()
        slope = jacobians[step, sphere] / EFFORT
        size = max(-spare[step, sphere], 0.0) / ((slope * slope).sum() + 1e-3)
        for axis in range(6):
            push = size * slope[axis] / EFFORT[axis] / TOP_SPEEDS[axis]
            row[1 + axis] = 2 * math.tanh(push / (share * seconds + 0.05))
    return senses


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
    x, y, time = place
    distance = math.hypot(goal[0] - x, goal[1] - y)
    bearing = math.atan2(goal[1] - y, goal[0] - x)
    whole = max(math.hypot(distance, _SPEED * turn), 1e-9)
    slack = _slack(place, goal, walls, courses, reaches)
    senses = np.zeros(FLOOR_SENSES)
    senses[:6] = (
        distance / whole,
        _SPEED * turn / whole,
        min(distance / 0.15, 1.0),
        min(distance / 0.7, 1.0),
        min(distance / 2, 2.0),
        turn / 3,
    )
    sight = min(distance, _SIGHT)
    free = _ray(place, bearing, min(distance, 3.0), walls, courses, reaches, slack)
    senses[6], senses[7] = free >= min(distance, 3.0), free / 2
    for column, side in ((8, 1.0), (11, -1.0)):
        angle = 0.0
        if free < sight:
            angle = _opening(place, bearing, side, sight, walls, courses, reaches, slack)
        senses[column : column + 3] = angle, 1 - math.cos(angle), math.sin(angle)
    senses[14] = math.tanh(5 * (senses[8] - senses[11]))
    _sense_walls(senses[15:24], x, y, bearing, goal, walls)
    for ray in range(_RAYS):
        heading = bearing + ray * math.tau / _RAYS
        senses[24 + ray] = (
            1 - _ray(place, heading, _NEAR_SIGHT, walls, courses, reaches, slack) / _NEAR_SIGHT
        )
    for mate in range(len(courses)):
        for column, later in ((0, 0.0), (3, 2.0), (6, 5.0)):
            mate_x, mate_y = _at(courses[mate], time + later)
            gap = math.hypot(mate_x - x, mate_y - y) - reaches[mate]
            if gap < distance:
                _note(
                    senses[24 + _RAYS + column :],
                    mate_x - x,
                    mate_y - y,
                    bearing,
                    math.exp(-max(gap, 0.0)),
                )
    return senses


@kernel
def _sense_walls(
    senses: Array, x: float, y: float, bearing: float, goal: Array, walls: Array
) -> None:
    """The way out of the nearest wall, and the middle and size of the wall most in the way."""
    middle_x, middle_y, least = (x + goal[0]) / 2, (y + goal[1]) / 2, math.inf
    for index in range(len(walls)):
        gap = _wall(walls, index, x, y)
        away_x, away_y = (
            _wall(walls, index, x + 1e-4, y) - gap,
            _wall(walls, index, x, y + 1e-4) - gap,
        )
        _note(senses, away_x, away_y, bearing, math.exp(-8 * max(gap, -0.08)))
    for index in range(1, len(walls)):
        across = _wall(walls, index, middle_x, middle_y)
        if across < least:
            ahead, left = _turned(walls[index, 0] - x, walls[index, 1] - y, bearing)
            least = across
            senses[3:7] = np.tanh(np.array([ahead, left, 20 * left, 3 * across]))
        senses[7] = max(senses[7], math.exp(-8 * max(_wall(walls, index, goal[0], goal[1]), 0.0)))
    senses[8] = math.exp(-2 * max(_wall(walls, 0, x, y), 0.0))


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
    """A robot, or a goal, that is already too close to something only has to come no closer."""
    slack = np.empty(len(walls) + len(courses))
    for index in range(len(walls)):
        gap = min(_wall(walls, index, place[0], place[1]), _wall(walls, index, goal[0], goal[1]))
        slack[index] = max(0.005 - gap, 0.0)
    for mate in range(len(courses)):
        x, y = _at(courses[mate], place[2])
        gap = math.hypot(x - place[0], y - place[1])
        x, y = courses[mate, -1]
        gap = min(gap, math.hypot(x - goal[0], y - goal[1]))
        slack[len(walls) + mate] = max(0.005 + reaches[mate] - gap, 0.0)
    return slack


@kernel
def _ray(
    place: Array,
    heading: float,
    sight: float,
    walls: Array,
    courses: Array,
    reaches: Array,
    slack: Array,
) -> float:
    """How far the robot could drive straight on before it met a wall or a teammate [m]."""
    cos, sin, gone = math.cos(heading), math.sin(heading), 0.0
    while gone < sight:
        x, y, room = place[0] + cos * gone, place[1] + sin * gone, math.inf
        for index in range(int(gone > _NEAR_SIGHT), len(walls)):  # A far edge bars no way.
            room = min(room, _wall(walls, index, x, y) + slack[index])
        for mate in range(len(courses)):
            mate_x, mate_y = _at(courses[mate], place[2] + gone / _SPEED)
            gap = math.sqrt((mate_x - x) ** 2 + (mate_y - y) ** 2) - reaches[mate]
            room = min(room, (gap + slack[len(walls) + mate]) / 2)  # It may come as fast as we go.
        if room < 0:
            return max(gone + room, 0.0)
        gone += max(room, 0.06)
    return sight


@kernel
def _opening(
    place: Array,
    bearing: float,
    side: float,
    sight: float,
    walls: Array,
    courses: Array,
    reaches: Array,
    slack: Array,
) -> float:
    """The least turn to one side that gives a free run [rad]."""
    angle, step, halving = 0.0, math.pi / 12, False
    while step > 0.01 and angle < 3:
        free = _ray(place, bearing + side * (angle + step), sight, walls, courses, reaches, slack)
        halving |= free >= sight
        angle += step * (free < sight)
        step /= 1 + halving
    return angle + step
