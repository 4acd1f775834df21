"""Labelled samples for the policies: what the teacher would do, in each state that comes up.

A label is the direction of the teacher's path a short way ahead. The policy sees nothing else of
that path. Without a pupil the states lie along the teacher's own paths, which is behaviour cloning.
With one they come from the pupil's rollouts, most of all the failed ones, and the teacher plans
afresh from each.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from piphen_ros.control.driving import announce, arrived
from piphen_ros.control.envelope import TOP_SPEEDS
from piphen_ros.control.hen.gesture import Gesture
from piphen_ros.control.hen.journey import FORESIGHT, Journey
from piphen_ros.control.hen.networks import BASE, SPEEDS, Networks
from piphen_ros.control.offline import finished
from piphen_ros.control.routes import RoutePlanner, conflicts
from piphen_ros.control.situation import Situation
from piphen_ros.control.teammate import Teammate
from piphen_ros.control.timing import resample
from piphen_ros.control.trajopt import clear_path
from piphen_ros.robot.base import BASES
from piphen_ros.robot.model import RobotModel
from piphen_ros.scene.graph import Intent, RobotState, SemanticGraph, Waypoint
from piphen_ros.scene.pose import Array, Pose2, Twist2
from piphen_ros.scene.signals import CONTROL_PERIOD
from piphen_ros.training.hen.layouts import free_pose

type Sample = tuple[Array, Array]
"""A policy's inputs end to end, and its label."""
_ARM_LOOKAHEAD, _BASE_LOOKAHEAD = 0.12, 0.4
"""[s at top speed]."""
_planner = lru_cache(64)(RoutePlanner)


def slide_lessons(gesture: Gesture, start: Array, rng: np.random.Generator) -> Iterator[Sample]:
    """A slide as it was asked for, and others from there in any direction. All go straight."""
    for turn in range(3):
        way = gesture.goal - start
        if turn:
            way[:5] = rng.normal(0, 1, 5) * (rng.random(5) < 0.6) * 10 ** rng.uniform(-2.5, 0)
        here = start + np.append(rng.normal(0, 0.2 * turn, 5), 0.0)
        if np.abs(way).max() > 1e-6:
            yield _arm_sample(replace(gesture, goal=here + way), np.array([here, here + way]), rng)


def reach_lessons(
    gesture: Gesture, start: Array, rng: np.random.Generator, pupil: Networks | None
) -> Iterator[Sample]:
    """A few samples of one reach."""
    if (
        gesture.envelope is None
        or (path := finished(clear_path(gesture.envelope, start, gesture.goal))) is None
    ):
        return
    if pupil is None:
        for knot in rng.choice(len(path) - 1, 4, replace=False):
            yield _arm_sample(gesture, path[knot:], rng)
        return
    rollout = list(gesture.imagine(pupil, start))
    for here in _corrected([start, *rollout[:-1]], gesture.succeeds(start, rollout), rng):
        if (path := finished(clear_path(gesture.envelope, here, gesture.goal))) is not None:
            yield _arm_sample(gesture, path, rng)


def drive_lessons(
    robot: Situation, goal: Pose2, vector: Array, rng: np.random.Generator, pupil: Networks | None
) -> Iterator[Sample]:
    """A few samples of one drive, on a base that can go any way, among random teammates."""
    robot = _among_teammates(robot, goal, rng)
    planner = _planner(robot.room, robot.model.base)
    if (route := finished(planner.plan(robot, goal))) is None:
        return
    journey = Journey(robot, goal, vector)
    if pupil is None:
        for step in (len(route) * rng.random(4) ** 0.7).astype(int).clip(max=len(route) - 3):
            yield _base_sample(journey, route[step:], robot.now + step * CONTROL_PERIOD, rng)
        return
    poses = list(journey.imagine(pupil, robot.pivot))
    own = journey.route(poses)
    good = own is not None and not conflicts(robot, robot.teammates.values(), own)
    # A way round that is nearly as short is mended, not replaced: between two, a policy dithers.
    sound = (
        arrived(poses[-1], goal) and len(poses) * FORESIGHT < 1.3 * len(route) * CONTROL_PERIOD + 1
    )
    for step in _corrected(range(len(poses) - 1), good and sound, rng):
        later, seed = (
            _later(robot, poses[step], step * FORESIGHT),
            np.array([*poses[step:], goal])[:, :2],
        )
        route = finished(planner.refine(later, seed, goal) if sound else planner.plan(later, goal))
        if route is not None:
            yield _base_sample(journey, route, later.now, rng)


def _corrected[T](states: Sequence[T], good: bool, rng: np.random.Generator) -> list[T]:
    """The states of a rollout that the teacher labels."""
    count = 2 if good else 12
    return [states[index] for index in rng.permutation(len(states))[:count]]


def _heading(path: Array, order: float, lookahead: float) -> Array:
    """The unit direction, in the given norm, to the point `lookahead` along a path."""
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), order, axis=1) + 1e-12))
    way = resample(path, along, np.array([lookahead]))[0] - path[0]
    return way / max(float(np.linalg.norm(way, order)), 1e-12)


def _velocity(label: Array, rng: np.random.Generator) -> Array:
    """A velocity that says little about the label, or the policy would learn to copy it."""
    return (
        (rng.random() * (rng.random() < 0.8))
        * np.clip(rng.random() * label + rng.normal(0, 0.5, len(label)), -1, 1)
        * 1.3
    )


def _arm_sample(gesture: Gesture, path: Array, rng: np.random.Generator) -> Sample:
    label = _heading(path / TOP_SPEEDS, math.inf, _ARM_LOOKAHEAD)
    inputs, _ = gesture.inputs(path[0], _velocity(label, rng) * TOP_SPEEDS)
    return np.concatenate(inputs), label


def _base_sample(journey: Journey, route: Array, time: float, rng: np.random.Generator) -> Sample:
    pose = Pose2(*route[0].tolist())
    to_goal_axes = Pose2(yaw=-journey.bearing(pose))
    label = to_goal_axes.apply(_heading(route / SPEEDS[BASE], 2, _BASE_LOOKAHEAD))
    velocity = (to_goal_axes @ Pose2(yaw=pose.yaw)).inverse().apply(_velocity(label, rng))
    twist = Twist2(*(velocity * SPEEDS[BASE]).tolist())
    return np.concatenate(journey.inputs(pose, twist, time, journey.turn(pose))), label


def _among_teammates(robot: Situation, goal: Pose2, rng: np.random.Generator) -> Situation:
    """The same robot on omni wheels, with others that stand or drive near the table."""
    robot, pivot = copy.copy(robot), robot.pivot
    robot.model = model = copy.copy(robot.model)
    model.base, robot.pose, robot.teammates = BASES["omni"], pivot, {}
    if rng.random() < 0.15:
        robot.pose = free_pose(robot.room, model, rng)
    for number in range(rng.choice([0, 1, 1, 1, 2, 3])):
        mate = replace(robot, pose=_spot(robot, model, rng), teammates={}, course=np.empty((0, 4)))
        if (
            min(
                math.dist(mate.pose[:2], other[:2])
                for other in (robot.pose, *(m.pivot for m in robot.teammates.values()))
            )
            < 0.78
        ):
            continue
        if rng.random() < 0.5:
            route = finished(_planner(robot.room, model.base).plan(mate, _spot(robot, model, rng)))
            if route is not None:
                announce(mate, route)
        course = (mate.course - (0, 0, 0, robot.now)).tolist()
        robot.teammates[f"mate{number}"] = teammate_at(model, mate.pose, course, robot.now)
    return robot


def _spot(robot: Situation, model: RobotModel, rng: np.random.Generator) -> Pose2:
    """Mostly at the first table, where teammates work."""
    table = robot.room.surfaces[0].footprint
    poses = (free_pose(robot.room, model, rng) for _ in range(rng.choice([1, 12, 12])))
    return min(poses, key=lambda pose: table.distance(*pose[:2]))


def teammate_at(
    model: RobotModel, pose: Pose2, course: Sequence[Sequence[float]], now: float
) -> Teammate:
    """One that has just been heard. `course` has rows of x, y, yaw and seconds from now."""
    intent = Intent(path=tuple(map(Waypoint._make, course)))
    return Teammate(
        model, SemanticGraph("mate", now, (RobotState("mate", pose),), intent=intent), now
    )


def _later(robot: Situation, pose: Pose2, seconds: float) -> Situation:
    """The robot at another pose after some time, with its teammates further on their courses."""
    teammates = {}
    for name, mate in robot.teammates.items():
        x, y = mate.forecast(robot.now, np.array(seconds)).tolist()
        rest = [
            (*point[:3], point.seconds - seconds)
            for point in mate.intent.path
            if point.seconds > seconds
        ]
        teammates[name] = teammate_at(mate.model, Pose2(x, y), rest, robot.now + seconds)
    return replace(robot, pose=pose, now=robot.now + seconds, teammates=teammates)
