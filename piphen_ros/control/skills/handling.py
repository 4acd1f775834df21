"""What picking and placing share: going to a station, and bringing the hand down from above."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from piphen_ros.control.envelope import Envelope
from piphen_ros.control.grasps import Grasp
from piphen_ros.control.situation import Motion, Situation
from piphen_ros.control.skills.steps import above, travel
from piphen_ros.control.stations import Station, station_for
from piphen_ros.robot.arm import Arm
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Array, Pose2
from piphen_ros.scene.skills import Code, SkillFailed

BRISK = 0.14
"""Tool speed in free space just above an object [m/s]."""
_COMFORTABLE = 0.012
_MAX_SLIP = 0.007


def go_to_station(robot: Situation, arm: Arm, item: SceneObject) -> Motion[Station]:
    """Drive to where the arm can work on `item`, watching it on the way."""
    station = station_for(robot.room, robot.model.base, arm, item)
    if station is None:
        x, y, _ = item.position
        raise SkillFailed(Code.UNREACHABLE, f"cannot reach or grasp at ({x:.2f}, {y:.2f})")
    robot.gaze = item.position
    yield from travel(robot, station.pose)
    robot.begin("look")
    robot.careful = True
    return station


@dataclass(frozen=True)
class Descent:
    """A grasp as seen from where the base has stopped.

    The camera is blind this close, so the hand works from memory.
    """

    robot: Situation
    arm: Arm
    grasp: Grasp
    hand_in_base: Pose2

    def joints(self, rise: float = 0.0, back: float = 0.0) -> Array:
        """Angles for the hand `rise` above the grasp and `back` from the object [m]."""
        hand = self.hand_in_base @ Pose2(-back)
        joints = above(self.arm, np.array([hand.x, hand.y, self.grasp.height]), hand.yaw, rise)
        if joints is None:
            raise SkillFailed(Code.UNREACHABLE, "the spot is out of reach from where the base is")
        return joints

    def slide(self, rise: float, back: float = 0.0, speed: float = BRISK) -> Motion[None]:
        """Move the hand there."""
        yield from self.robot.controller.slide(self.robot, self.arm, self.joints(rise, back), speed)


def hover(
    robot: Situation,
    arm: Arm,
    station: Station,
    options: Sequence[Grasp],
    target: str,
    offset: tuple[float, float],
) -> Motion[Descent]:
    """Step in and bring the hand above the first grasp that has room, or else the roomiest.

    Args:
        robot: Standing at the station.
        arm: The arm to use.
        station: Where the robot stands.
        options: In the map, the most natural first.
        target: The id of the object that the hand is meant to touch.
        offset: The hover's `rise` and `back`, as in `Descent.joints`.
    """
    envelope, to_base = Envelope(robot, arm, ignore=target), robot.pose.inverse()
    rise, back = offset
    ranked = []
    for grasp in options:
        hand = to_base @ grasp.hand @ Pose2(-back)
        advance = station.advance(hand.x)
        tool = np.array([hand.x - advance, hand.y, grasp.height])
        down, up = arm.solve(tool.tolist(), hand.yaw, 0.0), above(arm, tool, hand.yaw, rise)
        if down is not None and up is not None and abs(down[4]) < 2.6:
            ranked.append((envelope.room_for_hand(down, advance), grasp, up, advance))
            if ranked[-1][0] > _COMFORTABLE:
                break
    if not ranked:
        raise SkillFailed(Code.UNREACHABLE, "the spot is out of the arm's reach")
    room, grasp, joints, advance = max(ranked, key=lambda option: option[0])
    if room < -0.008:
        raise SkillFailed(Code.BLOCKED, "a neighbouring object leaves no room for the hand")
    robot.begin("reach")
    robot.course = np.array([[*robot.pose, robot.now]])  # It will come back to where it stands.
    hand_in_odom = robot.odometry.pose @ to_base @ grasp.hand
    yield from robot.controller.reach(robot, arm, joints, advance)
    # The map mends the wheels' slip, but from this close the camera sees too few edges to be
    # believed beyond the slip that one short step can have.
    by_wheels = robot.odometry.pose.inverse() @ hand_in_odom
    correction = np.subtract(robot.pose.inverse() @ grasp.hand, by_wheels)[:2]
    x, y = by_wheels[:2] + correction * _MAX_SLIP / max(float(np.hypot(*correction)), _MAX_SLIP)
    descent = Descent(robot, arm, grasp, Pose2(x, y, by_wheels.yaw))
    yield from descent.slide(rise, back)
    return descent
