"""Which robot moved each object, and when, from the simulator's contacts."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence, Set
from dataclasses import dataclass, replace

from piphen_ros.backends.truth import Truth
from piphen_ros.planning.task import Goal
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Array, vec3
from piphen_ros.simulation.feats import NEW_CONTACT

_NUDGE = 0.02
"""A robot that shifts an object by less than this has only touched it [m]."""


@dataclass
class _Carry:
    """One robot's unbroken contact with one object. Times are in [s]."""

    robot: int
    began: float
    ended: float
    scene: Array
    """Every object's centre when it began [m]."""
    moved: bool = False


class Carries:
    """Judges a goal's `robots`, `after` and `keep_contents`. Objects are given by index."""

    def __init__(self, truth: Truth, robots: Sequence[str], objects: Sequence[SceneObject]) -> None:
        self._truth, self._robots, self._objects = truth, robots, objects
        self._latest: dict[tuple[int, int], _Carry] = {}
        self._carries: defaultdict[int, list[_Carry]] = defaultdict(list)

    def watch(self, pairs: Set[tuple[int, int]]) -> None:
        """Take note of the contacts after one step of the physics."""
        count, now = len(self._robots), self._truth.time
        held = [(robot, owner - count) for robot, owner in pairs if 0 <= robot < count <= owner]
        for robot, index in held:
            if any(r == robot and self._rides(index, dish, pairs) for r, dish in held):
                continue
            carry, positions = self._latest.get((robot, index)), self._truth.positions()
            if carry is None or now - carry.ended > NEW_CONTACT:
                carry = self._latest[robot, index] = _Carry(robot, now, now, positions.copy())
            carry.ended = now
            if not carry.moved and math.dist(carry.scene[index], positions[index]) > _NUDGE:
                carry.moved = True
                self._carries[index].append(carry)

    def fault(
        self, goal: Goal, index: int, earlier: Collection[int], objects: Sequence[SceneObject]
    ) -> str:
        """Which of a goal's conditions its object's way there has broken, if any.

        Args:
            goal: The goal.
            index: The object that serves it.
            earlier: Those that serve the goals that it comes after.
            objects: All of them, as they lie now.
        """
        if not (carries := self._carries[index]):
            return ""
        movers = {self._robots[carry.robot] for carry in carries}
        if goal.robots and (intruders := movers.difference(goal.robots)):
            return f"moved by {', '.join(sorted(intruders))}"
        start = carries[0 if goal.keep_contents else -1].began  # Others may be set aside first.
        for other in earlier:
            if any(carry.ended > start for carry in self._carries[other]):
                return f"moved before the {objects[other].name} was in place"
        for carry in carries if goal.keep_contents else ():
            scene = zip(objects, carry.scene, strict=True)
            then = [replace(item, position=vec3(center)) for item, center in scene]
            for was, item in zip(then, objects, strict=True):
                if then[index].carries(was) and not objects[index].carries(item):
                    return f"lost the {item.name}"
        return ""

    def _rides(self, index: int, dish: int, pairs: Set[tuple[int, int]]) -> bool:
        """A finger on a dish's rim may also touch what lies in it."""
        first, second = sorted(each + len(self._robots) for each in (index, dish))
        outer, inner = self._objects[dish], self._objects[index]
        return bool(outer.cavity) and outer.size[0] > inner.size[0] and (first, second) in pairs
