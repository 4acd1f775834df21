"""Assembly: a light furniture foot lies on a narrow bench, and a square leg fits its socket."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from piphen_ros.backends.props import OwnShape
from piphen_ros.backends.truth import FURNITURE, Truth
from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.simulation import Prop
from piphen_ros.planning.task import Task
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Array, Pose2
from piphen_ros.simulation.demos.demo import Demo, robots_at

FOOT, LEG = (0.22, 0.044, 0.038), (0.025, 0.025, 0.07)
DEPTH, CLEARANCE = 0.03, 0.004
"""Of the socket, and how much wider it is than the leg [m]."""
SHORTFALL, LEAN = 0.002, math.radians(2)
"""A seated peg is within these of the socket's floor [m] and of its axis [rad]."""
_FLOOR, _BENCH, _HEIGHT = (3.2, 3.4), (0.3, 1.2), 0.7
_STARTS = (-0.95, 0.0, 0), (0.95, 0.0, 180)
_NEAR, _BRINK = 0.03, 0.003
"""A peg is being fitted while its tip is this near to the socket's axis, and this low [m]."""


def foot(
    at: Sequence[float], yaw_deg: float, friction: float, clearance: float = CLEARANCE
) -> Prop:
    """A bar of 60 g with a square socket in its middle, which has no chamfer."""
    (length, width, height), hole = FOOT, LEG[0] + clearance
    end, cheek = (length - hole) / 2, (width - hole) / 2
    parts: list[dict[str, object]] = [{"size": (hole, hole, height - DEPTH)}]
    for sign in 1, -1:
        parts.append({"size": (end, width, height), "at": (sign * (hole + end) / 2, 0, 0)})
        parts.append({"size": (hole, cheek, height), "at": (0, sign * (hole + cheek) / 2, 0)})
    keys = {"at": at, "yaw_deg": yaw_deg, "friction": friction, "mass": 0.06, "parts": parts}
    return Prop.model_validate({"class": "block", "color": "blue", **keys})


def _fleet(robots: int, rng: np.random.Generator) -> dict[str, object]:
    """One robot starts on each side of the bench."""
    if robots != 2:
        raise PiphenError(f"assembly takes 2 robots, not {robots}")
    starts = np.array(_STARTS) + rng.uniform(-1, 1, (2, 3)) * (0.1, 0.3, 15)
    return {
        "floor": {"size": _FLOOR},
        "surfaces": {"bench": {"size": _BENCH, "height": _HEIGHT}},
        "robots": robots_at(starts),
        "naming": {"enabled": False},
    }


def _layout(fleet: Fleet, rng: np.random.Generator) -> list[Prop]:
    """Both are nearer to one side of the first surface. The foot lies roughly across it."""
    bench = fleet.room.surfaces[0].footprint
    edge = bench.pose @ Pose2(yaw=math.pi * rng.integers(2)) @ Pose2(-bench.half_x)
    x, y, yaw = edge @ Pose2(*rng.uniform((0.11, -0.12, -0.7), (0.125, 0.12, 0.7)).tolist())
    beside = rng.uniform(0.3, 0.42) * rng.choice((-1, 1))
    leg = {"at": edge.apply((rng.uniform(0.06, 0.11), beside)).tolist(), "parts": [{"size": LEG}]}
    leg |= {"class": "block", "color": "red", "yaw_deg": rng.uniform(-45, 45)}
    return [foot((x, y), math.degrees(yaw), rng.uniform(0.2, 0.3)), Prop.model_validate(leg)]


def _depth(item: OwnShape) -> float:
    """From a shape's top to whatever is solid under its middle [m]."""
    floors = (
        solid.center[2] + solid.half[2]
        for solid in item.parts
        if Footprint(*solid.center[:2], solid.yaw, *solid.half[:2]).distance(0.0, 0.0) < 0
    )
    return item.size[2] / 2 - max(floors, default=-item.size[2] / 2)


class _Umpire:
    """The peg must be seated by one robot while another holds the part, and both must let go."""

    def __init__(self, truth: Truth, fleet: Fleet, objects: Sequence[SceneObject]) -> None:
        self._truth, self._robots, self._objects = truth, len(fleet.robots), objects
        shapes = ((i, item) for i, item in enumerate(objects) if isinstance(item, OwnShape))
        self._depths = {i: depth for i, item in shapes if (depth := _depth(item)) > SHORTFALL}
        self._unheld: dict[tuple[int, int], float] = {}
        """For each peg that a robot has brought to a part, how long no other held that [s]."""
        self._touched = False

    def watch(self) -> None:
        """Note who has a hand on the part while a peg is fitted, and whether robots touch."""
        self._touched |= any(a > FURNITURE and b < self._robots for a, b in self._truth.touching())
        hands = self._hands()
        for peg, fitters in hands.items():
            for part in self._depths:
                x, y, height = self._tip(peg, part).tolist()
                if peg != part and math.hypot(x, y) < _NEAR and height < _BRINK:
                    lapse = 0.0 if hands.get(part, set()) - fitters else self._truth.period
                    self._unheld[peg, part] = self._unheld.get((peg, part), 0.0) + lapse

    def faults(self, task: Task) -> Mapping[str, str]:
        """Four subtasks for each assembly. No peg or part counts for two."""
        faults: dict[str, str] = {}
        objects, left = self._objects, list(reversed(self._unheld))
        for number, goal in enumerate(task.together):
            if not (goal.what and goal.into):
                continue
            names = f"{goal.what} seated", f"{goal.into} held", "both let go", "robots apart"
            found = [f"no robot brought a {goal.what} to a {goal.into}"] * len(names)
            for peg, part in left:
                if goal.what.selects(objects[peg]) and goal.into.selects(objects[part]):
                    found = self._judge(peg, part)
                    left = [pair for pair in left if {peg, part}.isdisjoint(pair)]
                    break
            prefix = f"{number + 1}. " * (len(task.together) > 1)
            faults |= {prefix + name: fault for name, fault in zip(names, found, strict=True)}
        return faults

    def _judge(self, peg: int, part: int) -> list[str]:
        lapse = self._unheld[peg, part]
        return [
            self._unseated(peg, part),
            f"not for {lapse:.2f} s of the fitting" * (lapse > 0),
            "not released" * bool(self._hands().keys() & {peg, part}),
            "they touched" * self._touched,
        ]

    def _hands(self) -> dict[int, set[int]]:
        """The robots that touch each object."""
        hands: dict[int, set[int]] = {}
        for robot, owner in self._truth.touching():
            if FURNITURE < robot < self._robots <= owner:
                hands.setdefault(owner - self._robots, set()).add(robot)
        return hands

    def _tip(self, peg: int, part: int) -> Array:
        """The middle of a peg's underside, from the middle of a part's top and in its axes [m]."""
        truth, objects = self._truth, self._objects
        tip, top = (
            truth.positions()[i] + truth.axes(i)[:, 2] * sign * objects[i].size[2] / 2
            for i, sign in ((peg, -1), (part, 1))
        )
        return (tip - top) @ truth.axes(part)

    def _unseated(self, peg: int, part: int) -> str:
        x, y, height = self._tip(peg, part).tolist()
        axis, normal = (self._truth.axes(index)[:, 2] for index in (peg, part))
        if math.hypot(x, y) > self._objects[part].size[1] / 2 or normal[2] < math.cos(LEAN):
            return "not in an upright socket"
        if height > SHORTFALL - self._depths[part]:
            return f"only {1000 * max(-height, 0):.0f} mm in"
        lean = math.acos(min(float(axis @ normal), 1.0))
        return f"leans {math.degrees(lean):.1f} degrees" * (lean > LEAN)


DEMO = Demo(_fleet, _layout, _Umpire)
