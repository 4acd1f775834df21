"""Handover: a wall parts two robots, and a cup stands in the middle of its serving hatch."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from piphen_ros.backends.truth import Truth
from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.simulation import Prop
from piphen_ros.planning.task import Task
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.objects import SceneObject
from piphen_ros.simulation.demos.demo import Demo, robots_at

_FLOOR, _HATCH, _TABLE = (3.1, 2.6), (0.26, 1.05), (0.7, 0.5)
_STARTS = (-0.9, 0.25, 90), (0.65, 0.0, 180)
_HEIGHT = 0.74
_NUDGE = 0.005
"""An object that has moved this far has been knocked [m]."""


def _fleet(robots: int, rng: np.random.Generator) -> dict[str, object]:
    """One robot faces the table with the block. The goal is on a table behind the other."""
    if robots != 2:
        raise PiphenError(f"handover takes 2 robots, not {robots}")
    wall = {"size": (_HATCH[0], (_FLOOR[1] - _HATCH[1]) / 2)}
    beside, back = (_FLOOR[1] + _HATCH[1]) / 4, (_FLOOR[1] - _TABLE[1]) / 2
    table = {"size": _TABLE, "height": _HEIGHT}
    starts = np.array(_STARTS) + rng.uniform(-1, 1, (2, 3)) * (0.05, 0.1, 10)
    return {
        "floor": {"size": _FLOOR},
        "surfaces": {
            "hatch": {"size": _HATCH, "height": _HEIGHT},
            "kitchen_table": {"center": (-0.9, back), **table},
            "dining_table": {"center": (0.9, -back), **table},
        },
        "keep_out": {
            "north_wall": {"center": (0, beside), **wall},
            "south_wall": {"center": (0, -beside), **wall},
        },
        "robots": robots_at(starts),
        "naming": {"enabled": False},
    }


def _layout(fleet: Fleet, rng: np.random.Generator) -> list[Prop]:
    """The cup is on the first surface, and the block at the south edge of the second."""
    if len(fleet.room.surfaces) < 2:
        raise PiphenError("the 'handover' world needs two surfaces; or list `simulation.objects`")
    hatch, table = (surface.footprint for surface in fleet.room.surfaces[:2])
    cup = hatch.pose.apply(rng.uniform(-1, 1, 2) * (0.04, 0.02))
    block = table.pose.apply((rng.uniform(-0.1, 0.1), rng.uniform(0.09, 0.12) - table.half_y))
    props = (
        {"class": "cup", "color": "blue", "at": cup.tolist()},
        {"class": "block", "color": "red", "at": block.tolist(), "yaw_deg": rng.uniform(-90, 90)},
    )
    return [Prop.model_validate(prop) for prop in props]


class _Umpire:
    """The block must go from one robot to the other in the air, and nothing else may be moved."""

    def __init__(self, truth: Truth, fleet: Fleet, objects: Sequence[SceneObject]) -> None:
        self._truth, self._robots, self._objects = truth, len(fleet.robots), objects
        self._places = truth.positions().copy()
        self._lifted_by: dict[int, set[int]] = {}
        """For each object that is off the surfaces, the robots that have since held it alone."""
        self._passed: set[int] = set()

    def watch(self) -> None:
        """Note who holds what. Touching anything but a robot ends an object's journey."""
        touching: dict[int, set[int]] = {}
        for other, owner in self._truth.touching():
            if owner >= self._robots:
                touching.setdefault(owner - self._robots, set()).add(other)
        for index, others in touching.items():
            holders = self._lifted_by.setdefault(index, set())
            if not all(0 <= other < self._robots for other in others):
                holders.clear()
            elif len(others) == 1:
                holders |= others
            if len(holders) > 1:
                self._passed.add(index)

    def faults(self, task: Task) -> Mapping[str, str]:
        """One subtask for each object."""
        faults = {}
        for index, item in enumerate(self._objects):
            if task.names(item):
                passed = index in self._passed
                faults[f"{item.name} passed"] = "" if passed else "not from hand to hand"
            else:
                moved = math.dist(self._places[index], self._truth.positions()[index])
                faults[f"{item.name} left alone"] = f"moved {100 * moved:.1f} cm" * (moved > _NUDGE)
        return faults


DEMO = Demo(_fleet, _layout, _Umpire)
