"""Measuring pushes and stacks from ground truth, for the referee."""

import math
from dataclasses import dataclass

from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.overhang import critical_share, overhang
from piphen_ros.scene.pose import Vec2
from piphen_ros.simulation.report import Push, Stack

NEW_CONTACT = 0.5
"""Two bodies that touch again within this time count as one contact [s]."""


@dataclass
class Touches:
    """The robots' contacts with one object: how many, and when [s] and where the last ended."""

    count: int = 0
    time: float = -math.inf
    place: Vec2 | None = None

    def note(self, time: float, place: Vec2) -> None:
        """Record that a robot is touching the object, whose centre is at `place`."""
        self.count += time - self.time > NEW_CONTACT
        self.time, self.place = time, place

    def judge(self, item: SceneObject, friction: float) -> Push:
        """The pushes that brought the object to where it is."""
        free = item.distance(self.place) if self.place else 0.0
        return Push(friction=friction, touches=self.count, free_slide_cm=100 * free)


def judge_stack(item: SceneObject, support: SceneObject) -> Stack:
    """Simulated blocks are uniform, so their critical overhang is exactly half their length."""
    share = critical_share(item, support)
    return Stack(overhang_cm=100 * overhang(item, support), critical_share=share)
