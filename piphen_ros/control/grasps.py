"""Where the fingers go on an object, and how it then sits in the hand."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from piphen_ros.robot.arm import Arm
from piphen_ros.robot.description import FINGER_OVERHANG, GRIPPER_CLOSED, JAW_LENGTH
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Array, Pose2, Vec3, vec3, wrap

PLAY = 0.010
"""Room left on each side of the object when the open fingers come down [m]."""
MAX_WIDTH = 0.05
_RIM = 0.005
_BITE = 0.02
_TIP = (0.004, 0.007)
"""Half of a fingertip's thickness and width [m]."""
_FLIP = np.array([-1.0, 1.0, -1.0])
"""From the hand frame to the tool frame."""


@dataclass(frozen=True)
class Grasp:
    """A pinch from above.

    The hand frame is level, with its origin at the tool and x the way the jaw opens.

    Attributes:
        hand: The hand frame when the fixed finger touches the object, in the object's own parent.
        height: Of the tool [m].
        width: Of what is pinched [m].
    """

    hand: Pose2
    height: float
    width: float

    @property
    def opening(self) -> float:
        """The gripper angle that leaves PLAY on both sides, and more inside a curved rim [rad]."""
        return GRIPPER_CLOSED + (max(self.width, 0.014) + 2 * PLAY) / JAW_LENGTH

    @property
    def fingers(self) -> tuple[Footprint, Footprint]:
        """The outlines of the fixed and the moving fingertip, as they come down open."""
        gap = (self.opening - GRIPPER_CLOSED) * JAW_LENGTH
        fixed, moving = (self.hand @ Pose2(x - PLAY) for x in (-_TIP[0], gap + _TIP[0]))
        return Footprint(*fixed, *_TIP), Footprint(*moving, *_TIP)

    @property
    def parting(self) -> float:
        """The gripper angle that lets go [rad]."""
        return GRIPPER_CLOSED + (self.width + 1.3 * PLAY) / JAW_LENGTH


def by_rim(item: SceneObject) -> bool:
    """Whether the object is an open, round thing, taken by its rim."""
    return item.round and item.cavity > 0.012


def grasps(item: SceneObject, facing: float) -> list[Grasp]:
    """Ways to take an object for a robot with heading `facing`, the most natural first."""
    x, y, _ = item.position
    if any(item.tilt):
        return []
    if by_rim(item):
        height = max(item.top - _BITE, item.floor + 0.004) + FINGER_OVERHANG
        headings = [facing + turn for turn in (0, 0.5, -0.5, 1, -1, 1.5, -1.5)]
        return [Grasp(Pose2(x, y, h) @ Pose2(-item.size[0] / 2), height, _RIM) for h in headings]
    width = item.size[1]
    if width > MAX_WIDTH:
        return []
    height = max(item.top - _BITE, item.bottom + 0.003) + FINGER_OVERHANG
    across = facing + wrap(item.yaw + math.pi / 2 - facing, math.pi)
    headings = [across, across + math.pi]
    return [Grasp(Pose2(x, y, h) @ Pose2(-width / 2), height, width) for h in headings]


@dataclass(frozen=True)
class Grip:
    """An object in the hand.

    Attributes:
        arm: Which arm holds it.
        item: The object, in the hand frame.
        width: Of what is pinched [m].
        contents: What lies in the object, in its own frame.
    """

    arm: Arm
    item: SceneObject
    width: float
    contents: tuple[SceneObject, ...] = ()

    @classmethod
    def of(cls, arm: Arm, item: SceneObject, grasp: Grasp) -> "Grip":
        """The result of a grasp. Closing the jaw centres the object against the fixed finger."""
        x, y, z = (held := item.moved(grasp.hand.inverse())).position
        return cls(arm, replace(held, position=(x, y, z - grasp.height)), grasp.width)

    @property
    def center(self) -> Array:
        """The object's centre in the tool frame [m]."""
        return _FLIP * self.item.position

    @cached_property
    def underside(self) -> Array:
        """Points round the object's lower edge, in the tool frame [m], shape (N, 3)."""
        outline = self.item.footprint.outline(0.04)
        return np.column_stack([outline, np.full(len(outline), self.item.bottom)]) * _FLIP

    def carried(self, tool: Array) -> SceneObject:
        """The object in the frame in which the tool's pose, shape (4, 4), is given."""
        position = vec3(tool[:3, :3] @ self.center + tool[:3, 3])
        return replace(self.item, position=position, yaw=wrap(Arm.heading(tool) + self.item.yaw))

    def releases(self, position: Vec3, yaw: float, facing: float) -> list[Grasp]:
        """Hand poses that put the object's centre at `position`, the most natural first."""
        x, y, z = self.item.position
        if self.item.round:
            headings = [facing + turn for turn in (0, 0.5, -0.5, 1, -1)]
        else:  # Turned end for end if the wrist cannot do better.
            headings = [yaw - self.item.yaw, yaw - self.item.yaw + math.pi]
        hands = [Pose2(*position[:2], heading) @ Pose2(-x, -y) for heading in headings]
        return [Grasp(hand, position[2] - z, self.width) for hand in hands]
