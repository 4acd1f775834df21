"""The HEN's teacher, and a controller in its own right: plan a trajectory, then track it."""

import math

import numpy as np

from piphen_ros.control.driving import PATIENCE, Leg, announce, persevere, right_of_way, steer
from piphen_ros.control.envelope import Envelope, margins, seconds_apart, warm_up
from piphen_ros.control.limb import Limb, reach_speeds, slide_limits
from piphen_ros.control.optimiser import optimise
from piphen_ros.control.routes import RoutePlanner, conflicts
from piphen_ros.control.situation import Motion, Situation
from piphen_ros.control.timing import timed
from piphen_ros.robot.arm import Arm
from piphen_ros.scene.pose import Array, Pose2
from piphen_ros.scene.signals import CONTROL_PERIOD, Command
from piphen_ros.scene.skills import Code, SkillFailed

EFFORT = np.array([1, 1, 1, 1, 0.5, 8.0])
"""Scales a configuration so that a unit of each coordinate costs alike."""
_KNOTS = 14
_LAG, _TURN_LAG, _ARM_LAG = 0.04, 0.06, 0.08
"""A plan pauses while the base [m, rad], or the servos' targets [rad], are this far behind it."""


class TrajoptController:
    """Drives and reaches along optimised trajectories."""

    def __init__(self) -> None:
        self._routes: RoutePlanner | None = None
        warm_up()

    def routes(self, robot: Situation) -> RoutePlanner:
        """The planner for this robot's base and room."""
        self._routes = self._routes or RoutePlanner(robot.room, robot.model.base)
        return self._routes

    def drive(self, robot: Situation, goal: Pose2) -> Motion[None]:
        """Bring base_link to a pose in the map, replanning when a teammate gets in the way."""
        yield from persevere(robot, goal @ robot.model.base.pivot, self._attempt, self.routes)

    def reach(self, robot: Situation, arm: Arm, joints: Array, advance: float) -> Motion[None]:
        """Bring an arm to `joints` around obstacles, while the base rolls `advance` [m] ahead."""
        limb = Limb(robot, arm)
        start, goal = np.append(limb.joints, 0.0), np.append(joints, advance)
        path = yield from clear_path(Envelope(robot, arm), start, goal)
        if path is None:
            raise SkillFailed(Code.BLOCKED, "the arm has no clear path")
        durations = np.abs(np.diff(path, axis=0) / reach_speeds(robot)).max(1)
        samples = timed(path, durations, ramp=0.3)
        step, deadline = 1, robot.now + PATIENCE + len(samples) * CONTROL_PERIOD
        while step < len(samples):
            before, after = samples[step - 1 : step + 1, 5].tolist()
            lag = abs(before - limb.pivot.x) if advance else 0.0
            yield limb.command(samples[step, :5], (before, after) if advance else None)
            step += lag < _LAG and np.abs(limb.joints - samples[step, :5]).max() < _ARM_LAG
            if robot.now > deadline:
                raise SkillFailed(Code.BLOCKED, "the arm or the base is held up")

    def slide(self, robot: Situation, arm: Arm, joints: Array, speed: float) -> Motion[None]:
        """Move the tool a short way, straight in joint space."""
        limb, (joint_speed, ramp) = Limb(robot, arm), slide_limits(robot, speed)
        path = np.linspace(limb.joints, joints, 5)
        travel = np.linalg.norm(np.diff(arm.tip(path)[:, :3, 3], axis=0), axis=1)
        turning = np.abs(np.diff(path, axis=0)).max(1) / joint_speed
        for sample in timed(path, np.maximum(travel / speed, turning), ramp)[1:]:
            yield limb.command(sample)

    def _attempt(self, robot: Situation, goal: Pose2) -> Motion[Leg]:
        route = yield from self.routes(robot).plan(robot, goal)
        return Leg.NO_WAY if route is None else (yield from follow(robot, route))


def follow(robot: Situation, route: Array) -> Motion[Leg]:
    """Track a route of the pivot until its end, or until it has to be planned again."""
    step = stalled = 0
    while step < len(route) - 1:
        if (step + stalled) % 10 == 0:
            announce(robot, route[step:])
            if stalled > 40 or conflicts(robot, right_of_way(robot), route[step:]):
                return Leg.INTERRUPTED
        reference, following = Pose2(*route[step].tolist()), Pose2(*route[step + 1].tolist())
        yield Command(steer(robot, robot.pivot, reference, following))
        lag = reference.inverse() @ robot.pivot
        if math.hypot(lag.x, lag.y) < _LAG and abs(lag.yaw) < _TURN_LAG:
            step += 1
        else:
            stalled += 1
    return Leg.ARRIVED


def clear_path(envelope: Envelope, start: Array, end: Array) -> Motion[Array | None]:
    """Optimise from the straight line, then from an arc over the obstacles. None if both fail."""
    along, arm = np.linspace(0, 1, _KNOTS), envelope.arm
    line = np.linspace(start, end, _KNOTS)
    arc = line + np.outer(np.sin(along * math.pi), [0, -0.5, -0.2, 0, 0, 0])
    lower, upper = (
        np.append(arm.lower, min(start[5], end[5])),
        np.append(arm.upper, max(start[5], end[5])),
    )
    first, last = envelope.clearances(line[[0, -1]])[0]
    wanted = margins(first, last, along[1:-1], seconds_apart(start, end))

    def spare(knots: Array) -> tuple[Array, Array]:
        clearances, jacobian = envelope.clearances(knots / EFFORT)
        return clearances - wanted, jacobian / EFFORT

    for seed in line, arc.clip(lower, upper):
        path = yield from optimise(seed * EFFORT, spare, 2e3, (lower * EFFORT, upper * EFFORT))
        if envelope.admits(path / EFFORT):
            return path / EFFORT
    return None
