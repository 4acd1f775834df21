"""The built-in controller: plan by trajectory optimisation, then track the plan."""

import math

import numpy as np

from piphen_ros.control.envelope import Envelope
from piphen_ros.control.optimiser import optimise
from piphen_ros.control.routes import RoutePlanner, conflicts
from piphen_ros.control.situation import HOLD, Motion, Situation
from piphen_ros.control.teammate import Teammate
from piphen_ros.control.timing import resample, timed
from piphen_ros.robot.arm import Arm
from piphen_ros.scene.pose import Array, Pose2, Twist2, wrap
from piphen_ros.scene.signals import CONTROL_PERIOD, Command
from piphen_ros.scene.skills import Code, SkillFailed

PATIENCE = 10.0
"""How long a robot waits for its way to clear [s]."""
_ARM_MARGIN = 0.02
_KNOTS = 14
_GAIN = 3.0
_LAG = 0.04
"""The plan pauses while the base is further than this behind it [m]."""


class TrajoptController:
    """Drives and reaches along optimised trajectories."""

    def __init__(self) -> None:
        self._routes: RoutePlanner | None = None

    def drive(self, robot: Situation, goal: Pose2) -> Motion[None]:
        """Bring base_link to a pose in the map, replanning when a teammate gets in the way."""
        self._routes = self._routes or RoutePlanner(robot.room, robot.model.base)
        goal @= robot.model.base.pivot
        stuck_since, checkpoint, detours = robot.now, robot.pivot, 0
        while math.dist(robot.pivot[:2], goal[:2]) > 0.03 or not _facing(robot.pivot, goal):
            if math.dist(robot.pivot[:2], checkpoint[:2]) > 0.1:
                stuck_since, checkpoint = robot.now, robot.pivot
            if robot.now > stuck_since + PATIENCE:
                raise SkillFailed(Code.BLOCKED, f"no way to ({goal.x:.2f}, {goal.y:.2f})")
            route = yield from self._routes.plan(robot, goal)
            if route is not None:
                if (yield from _follow(robot, route)):
                    break
                continue
            robot.course = robot.course[:0]
            if _breaks_deadlock(robot, robot.now - stuck_since) and detours < 3:
                route = yield from self._routes.plan(robot, self._routes.lay_by(robot))
            if route is None:
                yield from [HOLD] * 10
            else:
                detours += 1
                yield from _follow(robot, route)
        robot.course = robot.course[:0]

    def reach(self, robot: Situation, arm: Arm, joints: Array, advance: float) -> Motion[None]:
        """Bring an arm to `joints` around obstacles, while the base rolls `advance` [m] ahead."""
        start = np.append(_intended(robot, arm), 0.0)
        path = yield from _clear_path(Envelope(robot, arm), arm, start, np.append(joints, advance))
        joint_speed = robot.limits.joint_speed * (0.6 if robot.grip else 0.75)
        base_speed = 0.9 * min(robot.limits.base_speed, 1 / float(robot.model.base.load((1, 0, 0))))
        speeds = np.array([*[joint_speed] * 5, base_speed])
        samples = timed(path, np.abs(np.diff(path, axis=0) / speeds).max(1), ramp=0.3)
        yield from _play(robot, arm, samples[:, :5], samples[:, 5])

    def slide(self, robot: Situation, arm: Arm, joints: Array, speed: float) -> Motion[None]:
        """Move the tool a short way, straight in joint space."""
        path = np.linspace(_intended(robot, arm), joints, 5)
        travel = np.linalg.norm(np.diff(arm.tip(path)[:, :3, 3], axis=0), axis=1)
        turning = np.abs(np.diff(path, axis=0)).max(1) / slide_joint_speed(robot, speed)
        samples = timed(path, np.maximum(travel / speed, turning), ramp=min(0.04 + speed, 0.12))
        yield from _play(robot, arm, samples, np.zeros(len(samples)))


def slide_joint_speed(robot: Situation, speed: float) -> float:
    """Only a stroke, faster than any careful move, may take all the joints' speed [rad/s]."""
    return robot.limits.joint_speed * (1.0 if speed > 0.2 else 0.5)


def _facing(pose: Pose2, goal: Pose2) -> bool:
    return abs(wrap(pose.yaw - goal.yaw)) < 0.05


def _follow(robot: Situation, route: Array) -> Motion[bool]:
    """Track a route of the pivot. Returns False if it has to be planned again."""
    step = stalled = 0
    while step < len(route) - 1:
        if (step + stalled) % 10 == 0:
            rest = route[step:]
            _announce(robot, rest)
            mates = [mate for mate in robot.teammates.values() if _gives_way(robot, mate)]
            if stalled > 40 or conflicts(robot, mates, rest):
                return False
        reference, following = Pose2(*route[step].tolist()), Pose2(*route[step + 1].tolist())
        yield Command(_steer(robot, robot.pivot, reference, following))
        if math.dist(robot.pivot[:2], reference[:2]) < _LAG:
            step += 1
        else:
            stalled += 1
    return True


def _gives_way(robot: Situation, mate: Teammate) -> bool:
    """Of two travelling robots, the one whose name sorts later changes its plan."""
    return not (mate.driving and mate.intent.path) or mate.state.name < robot.name


def _breaks_deadlock(robot: Situation, waited: float) -> bool:
    """When robots stand on each other's goals, the one whose name sorts last makes room first."""
    stuck = [name for name, m in robot.teammates.items() if m.driving and not m.intent.path]
    return bool(stuck) and waited > 0.8 + 1.5 * sum(name > robot.name for name in stuck)


def _announce(robot: Situation, route: Array) -> None:
    """Tell teammates the rest of a route of the pivot, a waypoint a second."""
    steps = np.append(np.arange(50, len(route) - 1, 50), len(route) - 1)
    x, y, yaw = route[steps].T
    ahead = robot.model.base.pivot.x
    when = robot.now + steps * CONTROL_PERIOD
    robot.course = np.column_stack([x - ahead * np.cos(yaw), y - ahead * np.sin(yaw), yaw, when])


def _steer(robot: Situation, pose: Pose2, reference: Pose2, following: Pose2) -> Twist2:
    """The plan's own velocity, plus feedback (Kanayama's law on a two-wheel base)."""
    inverse = pose.inverse()
    error, ahead = inverse @ reference, inverse @ following
    forward, left = (ahead.x - error.x) / CONTROL_PERIOD, (ahead.y - error.y) / CONTROL_PERIOD
    turn = wrap(ahead.yaw - error.yaw) / CONTROL_PERIOD + _GAIN * error.yaw
    if robot.model.base.holonomic:
        return Twist2(forward + _GAIN * error.x, left + _GAIN * error.y, turn)
    return Twist2(forward + _GAIN * error.x, 0.0, turn + 40 * forward * error.y)


def _clear_path(envelope: Envelope, arm: Arm, start: Array, end: Array) -> Motion[Array]:
    """Optimise from the straight line, then from an arc over the obstacles."""
    along = np.linspace(0, 1, _KNOTS)
    line = np.linspace(start, end, _KNOTS)
    arc = line + np.outer(np.sin(along * math.pi), [0, -0.5, -0.2, 0, 0, 0])
    bounds = (np.append(arm.lower, min(0, end[5])), np.append(arm.upper, max(0, end[5])))
    scale = np.array([1, 1, 1, 1, 0.5, 8.0])  # Makes a unit of each coordinate cost alike.

    def spare(knots: Array) -> tuple[Array, Array]:
        clearances, jacobian = envelope.clearances(knots / scale)
        return clearances - _ARM_MARGIN, jacobian / scale

    for seed in line, arc.clip(*bounds):
        path = yield from optimise(
            seed * scale, spare, weight=2e3, bounds=(bounds[0] * scale, bounds[1] * scale)
        )
        path /= scale
        room = envelope.clearances(resample(path, along, np.linspace(0, 1, 40)))[0].min(1)
        if room.min() > min(0.003, room[0] - 0.002, room[-1] - 0.002):
            return path
    raise SkillFailed(Code.BLOCKED, "the arm has no clear path")


def _sag(robot: Situation, arm: Arm, joints: Array) -> Array:
    grip = robot.grip if robot.grip and robot.grip.arm is arm else None
    return arm.sag(joints, grip.item.mass if grip else 0.0, grip.center if grip else (0, 0, 0))


def _intended(robot: Situation, arm: Arm) -> Array:
    """Where the arm is meant to be: its servo targets, less their lead against gravity."""
    targets = arm.angles(robot.targets)
    return targets - _sag(robot, arm, targets)


def _play(robot: Situation, arm: Arm, joints: Array, advance: Array) -> Motion[None]:
    """Run joint samples in step with a straight roll of the base, which odometry tracks."""
    targets = joints + _sag(robot, arm, joints)
    targets += np.outer(np.linspace(1, 0, len(joints)), arm.angles(robot.targets) - targets[0])
    origin = robot.odometry.pose @ robot.model.base.pivot
    rolls, step, deadline = advance[-1] != 0, 1, robot.now + PATIENCE
    while step < len(joints):
        twist, lag = Twist2(), 0.0
        if rolls:
            pivot = origin.inverse() @ robot.odometry.pose @ robot.model.base.pivot
            before, after = advance[step - 1 : step + 1].tolist()
            twist, lag = _steer(robot, pivot, Pose2(before), Pose2(after)), abs(before - pivot.x)
        yield Command(twist, dict(zip(arm.names, targets[step].tolist(), strict=True)))
        step += lag < _LAG
        if robot.now > deadline + len(joints) * CONTROL_PERIOD:
            raise SkillFailed(Code.BLOCKED, "the base is held up")
