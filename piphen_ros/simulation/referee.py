"""Scoring from ground truth. Nothing here is visible to a robot."""

import math
import time
from collections import deque
from collections.abc import Sequence, Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from piphen_ros.backends.truth import FURNITURE, Truth
from piphen_ros.fleet.config import Fleet
from piphen_ros.planning.task import Goal, Task
from piphen_ros.scene.matching import assign
from piphen_ros.scene.objects import SceneObject, support_of
from piphen_ros.scene.pose import vec3, wrap
from piphen_ros.scene.room import Room
from piphen_ros.simulation.carries import Carries
from piphen_ros.simulation.demos.catalogue import umpires
from piphen_ros.simulation.feats import NEW_CONTACT, Touches, judge_stack
from piphen_ros.simulation.report import Push, Report, Stack

TOLERANCE = 0.03
UPRIGHT = math.cos(math.radians(10))
_GLANCE = 0.1
"""Slow changes are noted this often [s]."""
_AT_REST = 0.002
"""A block must have moved less than this in the last half second [m]."""


class _Verdict(NamedTuple):
    name: str
    fault: str
    error: float | None = None
    """From its goal [m]."""
    turn: float | None = None
    """Of its long axis from the goal's [deg]."""
    feat: Push | Stack | None = None


class Referee:
    """Watches every step of the physics, and judges the final state."""

    def __init__(self, truth: Truth, fleet: Fleet, objects: Sequence[SceneObject]) -> None:
        self._truth, self._fleet, self._objects = truth, fleet, objects
        self._robots = len(fleet.robots)
        self._cups = {self._robots + i for i, item in enumerate(objects) if item.label == "cup"}
        self._pairs: Set[tuple[int, int]] = set()
        self._airborne: dict[int, float] = {}
        self._rest_height: dict[int, float] = {}
        self.start()

    def start(self) -> None:
        """Start the clocks and counts afresh."""
        self._began = self._truth.time, time.perf_counter()
        self._working, self._steps = np.zeros(self._robots), 0
        self._last_touch: dict[tuple[int, int], float] = {}
        self._collisions = self._bumps = 0
        self._touchdowns: list[float] = []
        self._touches: dict[int, Touches] = {}
        self._carries = Carries(self._truth, list(self._fleet.robots), self._objects)
        self._trail = deque([self._truth.positions()], maxlen=6)
        self._umpires = umpires(self._truth, self._fleet, self._objects)

    def watch(self) -> None:
        """Note contacts, touch-downs and who is working, after one step of the physics."""
        truth, robots = self._truth, self._robots
        self._pairs = truth.touching()
        for low, high in self._pairs:
            if high < robots:
                fresh = truth.time - self._last_touch.get((low, high), -1e9) > NEW_CONTACT
                self._last_touch[low, high] = truth.time
                self._collisions += fresh and low != FURNITURE
                self._bumps += fresh and low == FURNITURE
        held = {high for low, high in self._pairs if 0 <= low < robots}
        for owner in held:
            if owner >= robots:
                x, y, _ = truth.positions()[owner - robots].tolist()
                self._touches.setdefault(owner - robots, Touches()).note(truth.time, (x, y))
        self._carries.watch(self._pairs)
        for cup in self._cups & (held | self._airborne.keys()):
            self._watch_cup(cup)
        for umpire in self._umpires.values():
            umpire.watch()
        self._steps += 1
        if self._steps % round(_GLANCE / truth.period) == 0:
            self._trail.append(truth.positions())
            self._working[truth.working()] += _GLANCE

    def _watch_cup(self, cup: int) -> None:
        """A touch-down is a lifted cup's first contact with anything but a robot."""
        height = self._truth.positions()[cup - self._robots, 2]
        touching = (a + b - cup for a, b in self._pairs if cup in {a, b})
        if any(not 0 <= other < self._robots for other in touching):
            self._rest_height[cup] = height
            if cup in self._airborne:
                self._touchdowns.append(self._airborne.pop(cup))
        elif cup in self._airborne or height > self._rest_height.get(cup, height) + 0.005:
            self._airborne[cup] = self._truth.speed(cup - self._robots)

    def objects(self) -> list[SceneObject]:
        """The objects where they truly are now."""
        axes = map(self._truth.axes, range(len(self._objects)))
        return [
            replace(item, position=vec3(position), yaw=math.atan2(turn[1, 0], turn[0, 0]))
            for item, position, turn in zip(
                self._objects, self._truth.positions(), axes, strict=True
            )
        ]

    def report(self, task: Task) -> Report:
        """Judge the present state against a task."""
        verdicts = self._judge(task)
        for umpire in self._umpires.values():
            verdicts += [_Verdict(*fault) for fault in umpire.faults(task).items()]
        unjudged = (goal.skill for goal in task.together if goal.skill not in self._umpires)
        verdicts += [_Verdict(skill, "the referee has no rule for it here") for skill in unjudged]
        errors = [verdict.error for verdict in verdicts if verdict.error is not None]
        turns = [verdict.turn for verdict in verdicts if verdict.turn is not None]
        unfinished = [f"{verdict.name}: {verdict.fault}" for verdict in verdicts if verdict.fault]
        robots = self._fleet.robots
        return Report(
            task=task.name,
            seed=self._fleet.simulation.seed,
            robots=len(robots),
            controller=", ".join(sorted({config.controller.name for config in robots.values()})),
            success=not unfinished,
            subtasks_done=len(verdicts) - len(unfinished),
            subtasks=len(verdicts),
            sim_seconds=self._truth.time - self._began[0],
            wall_seconds=time.perf_counter() - self._began[1],
            position_error_cm=100 * float(np.mean(errors)) if errors else None,
            heading_error_deg=float(np.mean(turns)) if turns else None,
            collisions=self._collisions,
            furniture_contacts=self._bumps,
            balance=self._working.min() / self._working.max() if self._working.any() else 1.0,
            working_seconds=dict(zip(robots, self._working.round(1).tolist(), strict=True)),
            cup_touchdown_cm_s=100 * max(self._touchdowns) if self._touchdowns else None,
            pushes=[verdict.feat for verdict in verdicts if isinstance(verdict.feat, Push)],
            stacks=[verdict.feat for verdict in verdicts if isinstance(verdict.feat, Stack)],
            unfinished=unfinished,
        )

    def _slots(self, task: Task, objects: Sequence[SceneObject]) -> list[tuple[Goal, int | None]]:
        """Counted goals choose their objects first, and `all` answers for the rest."""
        room = self._fleet.room

        def errors_for(goal: Goal) -> list[float]:
            """`from` means where an object began."""
            admitted = (goal.admits(start, self._objects, room) for start in self._objects)
            pairs = zip(objects, admitted, strict=True)
            return [_error(goal, item, objects, room) if fits else math.inf for item, fits in pairs]

        counted = [goal for goal in task.goals if goal.count != "all" for _ in range(goal.count)]
        errors = list(map(errors_for, counted))
        chosen = assign([[e + (e > TOLERANCE) for e in row] for row in errors])
        slots = [(goal, chosen.get(row)) for row, goal in enumerate(counted)]
        for goal in task.goals:
            if goal.count == "all":
                fitting = [i for i, error in enumerate(errors_for(goal)) if error < math.inf]
                taken = {index for _, index in slots}
                slots += (
                    [(goal, i) for i in fitting if i not in taken] if fitting else [(goal, None)]
                )
        return slots

    def _judge(self, task: Task) -> list[_Verdict]:
        objects, verdicts, room = self.objects(), [], self._fleet.room
        for goal, index in (slots := self._slots(task, objects)):
            if index is None:
                verdicts.append(_Verdict(str(goal.what), "missing, or nothing to put it on"))
                continue
            item = objects[index]
            error, fault, turn = _error(goal, item, objects, room), self._fault(index, item), None
            if error > (TOLERANCE if goal.at else 0):
                fault = f"{100 * error:.1f} cm from its goal"
            if goal.yaw_deg is not None and not item.round:
                turn = abs(wrap(math.degrees(item.yaw) - goal.yaw_deg, 180))
            feat = self._feat(goal, index, objects)
            earlier = [i for other, i in slots if i is not None and other in task.before(goal)]
            fault = fault or (feat.fault if feat else "")
            fault = fault or self._carries.fault(goal, index, earlier, objects)
            verdicts.append(_Verdict(item.name, fault, error, turn, feat))
        return verdicts

    def _feat(self, goal: Goal, index: int, objects: Sequence[SceneObject]) -> Push | Stack | None:
        """How an object was pushed or stacked, if its goal asks for either."""
        item = objects[index]
        if goal.skill == "push":
            return self._touches.get(index, Touches()).judge(item, self._truth.friction(index))
        supports = (other for other in objects if goal.onto and goal.onto.selects(other))
        if goal.skill == "stack" and (support := support_of(item, supports)):
            return judge_stack(item, support)
        return None

    def _fault(self, index: int, item: SceneObject) -> str:
        if any(0 <= a < self._robots and b == self._robots + index for a, b in self._pairs):
            return "not released"
        if item.top < self._fleet.room.nearest_surface(*item.position[:2]).height:
            return "on the floor"
        if self._truth.axes(index)[2, 2] <= UPRIGHT:
            return "not upright"
        moved = math.dist(self._trail[0][index], item.position)
        return "still moving" if item.label == "block" and moved > _AT_REST else ""


def _error(goal: Goal, item: SceneObject, objects: Sequence[SceneObject], room: Room) -> float:
    """Distance to the goal's point, or to being over one of its supports [m]."""
    if goal.at:
        return item.distance(goal.at)
    supports = goal.onto.supports((o for o in objects if o is not item), room) if goal.onto else []
    gaps = (max(o.footprint.distance(*item.position[:2]), 1e-3) for o in supports)
    return 0.0 if goal.arrival(item, objects, room) else min(gaps, default=math.inf)
