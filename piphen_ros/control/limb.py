"""Turning an arm's configurations into commands, whichever controller chose them."""

import numpy as np

from piphen_ros.control.driving import steer
from piphen_ros.control.situation import Situation
from piphen_ros.robot.arm import Arm
from piphen_ros.scene.pose import Array, Pose2, Twist2
from piphen_ros.scene.signals import Command


class Limb:
    """An arm that is led against gravity, on a base that rolls straight ahead from where it is."""

    def __init__(self, robot: Situation, arm: Arm) -> None:
        self._robot, self.arm = robot, arm
        grip = robot.grip if robot.grip and robot.grip.arm is arm else None
        self.payload = grip.item.mass if grip else 0.0
        self._center = grip.center if grip else np.zeros(3)
        self._from_odom = (robot.odometry.pose @ robot.model.base.pivot).inverse()
        self._lead = np.zeros(5)
        for _ in range(2):  # The lead depends, weakly, on the angles that it leads.
            self._lead = arm.sag(self.joints, self.payload, self._center)

    @property
    def joints(self) -> Array:
        """Where the arm is meant to be: its servo targets, less their lead against gravity."""
        return self.arm.angles(self._robot.targets) - self._lead

    @property
    def pivot(self) -> Pose2:
        """How far the base has come, by odometry."""
        return self._from_odom @ self._robot.odometry.pose @ self._robot.model.base.pivot

    def command(self, joints: Array, roll: tuple[float, float] | None = None) -> Command:
        """Go to `joints` in one step, while the base rolls from one advance to the next [m]."""
        self._lead = self.arm.sag(joints, self.payload, self._center)
        twist = steer(self._robot, self.pivot, *map(Pose2, roll)) if roll else Twist2()
        return Command(
            twist, dict(zip(self.arm.names, (joints + self._lead).tolist(), strict=True))
        )


def reach_speeds(robot: Situation) -> Array:
    """How fast a reach may change each joint, and the base's advance [rad/s, m/s]."""
    joint_speed = robot.limits.joint_speed * (0.6 if robot.grip else 0.75)
    base_speed = 0.9 * min(robot.limits.base_speed, 1 / float(robot.model.base.load((1, 0, 0))))
    return np.array([*[joint_speed] * 5, base_speed])


def slide_limits(robot: Situation, speed: float) -> tuple[float, float]:
    """For a slide at `speed` [m/s], the joints' top speed [rad/s] and the time to reach it [s].

    Only a stroke, faster than any careful move, may take all that the joints have.
    """
    return robot.limits.joint_speed * (1.0 if speed > 0.2 else 0.5), min(0.04 + speed, 0.12)
