"""Try HENs in closed loop: each command moves the robot, and so decides the policy's next inputs.

The motions are those that the real skills ask for. The robot follows its commands exactly, as it
does when the controller imagines a motion, and what fails here would be handed to the teacher.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from piphen_ros.control.hen import gesture, journey
from piphen_ros.control.hen.networks import Networks
from piphen_ros.control.routes import conflicts
from piphen_ros.control.situation import Situation
from piphen_ros.pipn.predictor import Pipn
from piphen_ros.scene.pose import Array, Pose2
from piphen_ros.scene.weights import Weights
from piphen_ros.training.course import Arrays
from piphen_ros.training.hen.layouts import Layout
from piphen_ros.training.hen.lessons import teammate_at
from piphen_ros.training.hen.rehearsal import Problems, rehearse

_ROOM = 0.9
"""A teammate stands at least this far from both ends of a drive [m]."""
_OBSTRUCTED = 2
"""Each drive is also tried with a teammate at up to this many other places."""


def try_out(layout: Layout, hens: Sequence[Weights], seed: int) -> Arrays:
    """How long each HEN takes over a layout's `drives` and `reaches` [s], or 0 where it fails.

    Both have the shape (motions, HENs).
    """
    rng, problems = np.random.default_rng(seed), Problems()
    rehearse(layout, Pipn(), rng, problems)
    pupils, stations = [Networks(hen) for hen in hens], [goal for _, goal, _ in problems.drives]
    drives = [
        [_drive(pupil, crowded, goal, vector) for pupil in pupils]
        for robot, goal, vector in problems.drives
        for crowded in _crowds(robot, goal, stations, rng)
    ]
    reaches = [[_reach(pupil, *reach) for pupil in pupils] for reach in problems.reaches]
    shape = -1, len(hens)
    return {"drives": np.reshape(drives, shape), "reaches": np.reshape(reaches, shape)}


def _crowds(
    robot: Situation, goal: Pose2, stations: Sequence[Pose2], rng: np.random.Generator
) -> Iterator[Situation]:
    """The robot alone, and then with a teammate at work at one of the other stations."""
    yield robot
    ends = robot.pivot[:2], goal[:2]
    free = [at for at in stations if min(math.dist(at[:2], end) for end in ends) > _ROOM]
    for index in rng.permutation(len(free))[:_OBSTRUCTED]:
        yield replace(
            robot, teammates={"mate": teammate_at(robot.model, free[index], (), robot.now)}
        )


def _drive(pupil: Networks, robot: Situation, goal: Pose2, vector: Array) -> float:
    trip = journey.Journey(robot, goal, vector)
    poses = list(trip.imagine(pupil, robot.pivot))
    route = trip.route(poses)
    safe = route is not None and not conflicts(robot, robot.teammates.values(), route)
    return safe * len(poses) * journey.FORESIGHT


def _reach(pupil: Networks, reach: gesture.Gesture, start: Array) -> float:
    path = list(reach.imagine(pupil, start))
    return reach.succeeds(start, path) * len(path) * gesture.FORESIGHT
