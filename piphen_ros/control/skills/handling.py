"""What the skills that touch objects share: going to a station, and bringing the hand down."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from piphen_ros.control.contents import laden, packed
from piphen_ros.control.envelope import Envelope
from piphen_ros.control.grasps import PLAY, Grasp, Grip, grasps
from piphen_ros.control.situation import Motion, Situation
from piphen_ros.control.skills.feeling import settle
from piphen_ros.control.skills.steps import above, close_jaw, travel, withdraw
from piphen_ros.control.stations import Station, station_for
from piphen_ros.robot.arm import Arm
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Array, Pose2
from piphen_ros.scene.signals import Command
from piphen_ros.scene.skills import Code, SkillFailed

BRISK = 0.14
"""Tool speed in free space just above an object [m/s]."""
_COMFORTABLE = 0.012
_MAX_SLIP = 0.007
_LEAST_BITE = 0.02
"""A jaw that has closed by less than this is jammed, or has no torque [rad]."""


def go_to_station(robot: Situation, arm: Arm, item: SceneObject) -> Motion[Station]:
    """Drive to where the arm can work on `item`, watching it on the way."""
    home = config.start.at if (config := robot.configs.get(robot.name)) else None
    station = station_for(robot.room, robot.model.base, arm, item, home)
    if station is None:
        x, y, _ = item.position
        raise SkillFailed(Code.UNREACHABLE, f"cannot reach or grasp at ({x:.2f}, {y:.2f})")
    yield from arrive(robot, station, item)
    return station


def arrive(robot: Situation, station: Station, item: SceneObject) -> Motion[None]:
    """Drive to a station, watching `item` on the way."""
    robot.gaze = item.position
    yield from travel(robot, station.pose)
    robot.begin("look")
    robot.careful = True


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
    preferred: Sequence[Grasp] = (),
) -> Motion[Descent]:
    """Step in and bring the hand above the first grasp that has room, or else the roomiest.

    Args:
        robot: Standing at the station.
        arm: The arm to use.
        station: Where the robot stands.
        options: In the map, the most natural first.
        target: The id of the object that the hand is meant to touch.
        offset: The hover's `rise` and `back`, as in `Descent.joints`.
        preferred: Tried before the options, which serve if the arm fits none of these.
    """
    envelope, to_base = Envelope(robot, arm, ignore=target), robot.pose.inverse()
    rise, back = offset

    def best(choices: Sequence[Grasp]) -> tuple[float, Grasp, Array, float] | None:
        ranked = []
        for grasp in choices:
            hand = to_base @ grasp.hand @ Pose2(-back)
            advance = station.advance(hand.x)
            tool = np.array([hand.x - advance, hand.y, grasp.height])
            down, up = arm.solve(tool.tolist(), hand.yaw, 0.0), above(arm, tool, hand.yaw, rise)
            if down is not None and up is not None and abs(down[4]) < 2.6:
                ranked.append((envelope.room_for_hand(down, advance), grasp, up, advance))
                if ranked[-1][0] > _COMFORTABLE:
                    break
        return max(ranked, key=lambda option: option[0], default=None)

    choice = best(preferred)
    if choice is None or choice[0] < 0:
        choice = best(options)
    if choice is None:
        raise SkillFailed(Code.UNREACHABLE, "the spot is out of the arm's reach")
    room, grasp, joints, advance = choice
    if room < -0.008:
        raise SkillFailed(Code.BLOCKED, "a neighbouring object leaves no room for the hand")
    hand_in_base = yield from step_in(robot, arm, joints, advance, grasp.hand)
    descent = Descent(robot, arm, grasp, hand_in_base)
    yield from descent.slide(rise, back)
    return descent


def step_in(
    robot: Situation, arm: Arm, joints: Array, advance: float, spot: Pose2
) -> Motion[Pose2]:
    """Reach while rolling `advance` [m] ahead. Returns a spot of the map in base_link, after it."""
    robot.begin("reach")
    robot.course = np.array([[*robot.pose, robot.now]])  # It will come back to where it stands.
    spot_in_odom = robot.odometry.pose @ robot.pose.inverse() @ spot
    yield from robot.controller.reach(robot, arm, joints, advance)
    # The map mends the wheels' slip, but from this close the camera sees too few edges to be
    # believed beyond the slip that one short step can have.
    by_wheels = robot.odometry.pose.inverse() @ spot_in_odom
    correction = np.subtract(robot.pose.inverse() @ spot, by_wheels)[:2]
    x, y = by_wheels[:2] + correction * _MAX_SLIP / max(float(np.hypot(*correction)), _MAX_SLIP)
    return Pose2(x, y, by_wheels.yaw)


def take_hold(
    robot: Situation,
    arm: Arm,
    station: Station,
    item: SceneObject,
    preferred: Sequence[Grasp] = (),
    contents: Sequence[SceneObject] = (),
) -> Motion[tuple[Descent, Grip]]:
    """From its station, close the fingers on an object. They end PLAY short of the grasp.

    Its `contents`, given in the map, are taken along.
    """
    options = grasps(item, robot.pose.yaw)
    if not options:
        raise SkillFailed(
            Code.UNREACHABLE, f"the {item.name} is too wide or leans too much to grasp"
        )
    yield Command(joints={arm.gripper: options[0].opening})
    rise = max(part.top for part in (item, *contents)) - options[0].height + 0.022
    descent = yield from hover(robot, arm, station, options, item.id, (rise, PLAY), preferred)
    yield from settle(robot, {arm.gripper: options[0].opening})
    robot.begin("grasp")
    yield from descent.slide(0.0, PLAY, speed=0.08)
    if not item.cavity and item.size[2] > 2 * item.size[1]:  # The jaw would tip it across the play.
        descent = replace(descent, hand_in_base=descent.hand_in_base @ Pose2(PLAY))
        yield from descent.slide(0.0, PLAY, speed=0.05)
    opened = robot.joints.positions[arm.gripper]
    try:
        holding = yield from close_jaw(robot, arm)
    finally:  # Also if it is stopped half way: the gripper's load then decides.
        grip = Grip.of(arm, laden(item, contents), descent.grasp)
        robot.grip = grip = replace(grip, contents=packed(contents, item))
    if not holding or robot.joints.positions[arm.gripper] > opened - _LEAST_BITE:
        robot.grip = None
        if holding:
            yield from [Command(joints={arm.gripper: opened})] * 10
        yield from withdraw(robot)
        what = "did not close" if holding else "closed on nothing"
        raise SkillFailed(Code.MISSED, f"the fingers {what} at the {item.name}")
    robot.tracker.remove(item, *contents)
    return descent, grip
