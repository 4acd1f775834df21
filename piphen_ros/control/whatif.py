"""What a skill asks its robot's predictor: how far a block slides, and when a stack falls.

A search yields HOLD after each question, so that no control step runs long.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from piphen_ros.control.situation import HOLD, Motion, Situation
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.overhang import overhanging
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.skills import Code, SkillFailed

_HALVINGS = 10
_FRICTIONS = (0.05, 1.2)
_TIPPED = math.cos(math.radians(5) / 2)
"""Two unit quaternions whose dot product is less than this are over 5 degrees apart."""


class WhatIf:
    """Questions about a robot's room.

    Raises:
        SkillFailed: If the robot's predictor cannot look ahead.
    """

    def __init__(self, robot: Situation) -> None:
        if robot.forecaster is None:
            reason = f"{robot.name}'s predictor cannot look ahead, as `{robot.intent.skill}` needs"
            raise SkillFailed(Code.INVALID, f"{reason}, so give it `predictor: pipn`")
        self._forecaster, self._room = robot.forecaster, robot.room

    def slide(self, item: SceneObject, launch: Pose2, speed: float, friction: float) -> float:
        """How far an object goes [m], when let go at a place and heading with `speed` [m/s]."""
        velocity = (speed * math.cos(launch.yaw), speed * math.sin(launch.yaw), 0.0)
        level = self._room.nearest_surface(*launch[:2]).height
        moving = replace(item.resting_at(*launch[:2], level, launch.yaw), velocity=velocity)
        outlook = self._forecaster.imagine([moving], self._room, {item.id: friction})
        return float(launch.inverse().apply(outlook.positions[0, -1])[0])

    def speed(
        self, item: SceneObject, launch: Pose2, distance: float, friction: float, most: float
    ) -> Motion[float]:
        """The speed, up to `most` [m/s], from which an object slides `distance` [m]."""
        return _least(lambda v: self.slide(item, launch, v, friction) > distance, 0.0, most)

    def friction(
        self, item: SceneObject, launch: Pose2, speed: float, distance: float
    ) -> Motion[float]:
        """The coefficient that explains a slide of `distance` [m] from `speed` [m/s]."""
        return _least(lambda mu: self.slide(item, launch, speed, mu) < distance, *_FRICTIONS)

    def critical_overhang(
        self, item: SceneObject, support: SceneObject, heading: float
    ) -> Motion[float]:
        """How far an object can stick out [m] at the side of a support that faces `heading`."""
        level = self._room.nearest_surface(*support.position[:2]).height
        under = support.resting_at(*support.position[:2], level, support.yaw)

        def falls(by: float) -> bool:
            pair = overhanging(item, under, heading, by), under
            still = [replace(o, velocity=(0.0, 0.0, 0.0)) for o in pair]
            turns = self._forecaster.imagine(still, self._room, {}).orientations[0]
            return bool(abs(turns[0] @ turns[-1]) < _TIPPED)

        return _least(falls, 0.0, item.size[0])


def _least(holds: Callable[[float], bool], low: float, high: float) -> Motion[float]:
    """By bisection, the least value for which something holds."""
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
        yield HOLD
    return (low + high) / 2
