"""Scoring from ground truth. Nothing here is visible to a robot."""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import mujoco
import numpy as np

from piphen_ros.fleet.config import Fleet
from piphen_ros.planning.task import Goal, Task
from piphen_ros.scene.matching import assign
from piphen_ros.scene.objects import SceneObject, support_of
from piphen_ros.scene.pose import vec3, wrap
from piphen_ros.simulation.feats import NEW_CONTACT, Touches, judge_stack
from piphen_ros.simulation.report import Push, Report, Stack

TOLERANCE = 0.03
UPRIGHT = math.cos(math.radians(10))
_FURNITURE = -1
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

    def __init__(self, data: mujoco.MjData, fleet: Fleet, objects: Sequence[SceneObject]) -> None:
        self._data, self._fleet, self._objects = data, fleet, objects
        model = data.model
        roots = [model.body(f"{name}/base_link").id for name in fleet.robots]
        roots += [model.body(item.id).id for item in objects]
        self._roots = roots
        owners = np.full(model.nbody, _FURNITURE)
        owners[roots] = range(len(roots))
        # Robots are owners 0 to N - 1, and the objects follow.
        self._owner, self._robots = owners[model.body_rootid[model.geom_bodyid]], len(fleet.robots)
        self._cups = {
            self._robots + index: (model.jnt_qposadr[joint] + 2, model.jnt_dofadr[joint])
            for index, item in enumerate(objects)
            if item.label == "cup"
            for joint in model.body(item.id).jntadr
        }
        driven = model.jnt_dofadr[model.actuator_trnid[:, 0]]
        names = [model.actuator(index).name for index in range(model.nu)]
        self._limbs = [dof for dof, name in zip(driven, names, strict=True) if "/head" not in name]
        self._limb_owner = owners[model.body_rootid[model.dof_bodyid[self._limbs]]]
        self._pairs: set[tuple[int, int]] = set()
        self._contact_geoms = b""
        self._airborne: dict[int, float] = {}
        self._rest_height: dict[int, float] = {}
        self.start()

    def start(self) -> None:
        """Start the clocks and counts afresh."""
        self._began = self._data.time, time.perf_counter()
        self._working, self._steps = np.zeros(self._robots), 0
        self._last_touch: dict[tuple[int, int], float] = {}
        self._collisions = self._bumps = 0
        self._touchdowns: list[float] = []
        self._touches: dict[int, Touches] = {}
        self._trail = deque([self._data.xpos[self._roots]], maxlen=6)

    def watch(self) -> None:
        """Note contacts, touch-downs and who is working, after one step of the physics."""
        data, robots = self._data, self._robots
        geoms = data.contact.geom
        if (key := geoms.tobytes()) != self._contact_geoms:
            self._contact_geoms = key
            self._pairs = {(min(pair), max(pair)) for pair in self._owner[geoms].tolist()}
        for low, high in self._pairs:
            if high < robots:
                fresh = data.time - self._last_touch.get((low, high), -1e9) > NEW_CONTACT
                self._last_touch[low, high] = data.time
                self._collisions += fresh and low != _FURNITURE
                self._bumps += fresh and low == _FURNITURE
        held = {high for low, high in self._pairs if 0 <= low < robots}
        for owner in held:
            if owner >= robots:
                x, y, _ = data.xpos[self._roots[owner]].tolist()
                self._touches.setdefault(owner - robots, Touches()).note(data.time, (x, y))
        for cup in self._cups.keys() & (held | self._airborne.keys()):
            self._watch_cup(cup)
        self._steps += 1
        if self._steps % 20 == 0:
            self._trail.append(data.xpos[self._roots])
            moving = np.unique(self._limb_owner[np.abs(data.qvel[self._limbs]) > 0.02])
            self._working[moving] += 20 * data.model.opt.timestep

    def _watch_cup(self, cup: int) -> None:
        """A touch-down is a lifted cup's first contact with anything but a robot."""
        height_index, dof = self._cups[cup]
        height = self._data.qpos[height_index]
        touching = (a + b - cup for a, b in self._pairs if cup in {a, b})
        if any(not 0 <= other < self._robots for other in touching):
            self._rest_height[cup] = height
            if cup in self._airborne:
                self._touchdowns.append(self._airborne.pop(cup))
        elif cup in self._airborne or height > self._rest_height.get(cup, height) + 0.005:
            self._airborne[cup] = math.hypot(*self._data.qvel[dof : dof + 3])

    def objects(self) -> list[SceneObject]:
        """The objects where they truly are now."""
        bodies = [self._data.body(item.id) for item in self._objects]
        return [
            replace(item, position=vec3(body.xpos), yaw=math.atan2(body.xmat[3], body.xmat[0]))
            for item, body in zip(self._objects, bodies, strict=True)
        ]

    def report(self, task: Task) -> Report:
        """Judge the present state against a task."""
        verdicts = self._judge(task)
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
            sim_seconds=self._data.time - self._began[0],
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

    def _judge(self, task: Task) -> list[_Verdict]:
        """Counted goals choose their objects first, and `all` answers for the rest."""
        objects, verdicts = self.objects(), []
        counted = [goal for goal in task.goals if goal.count != "all" for _ in range(goal.count)]
        errors = [[_error(goal, item, objects) for item in objects] for goal in counted]
        chosen = assign([[e + (e > TOLERANCE) for e in row] for row in errors])
        slots = [(goal, chosen.get(row)) for row, goal in enumerate(counted)]
        for goal in task.goals:
            if goal.count == "all":
                fitting = [i for i, o in enumerate(objects) if _error(goal, o, objects) < math.inf]
                taken = {index for _, index in slots}
                slots += (
                    [(goal, i) for i in fitting if i not in taken] if fitting else [(goal, None)]
                )
        for goal, index in slots:
            if index is None:
                verdicts.append(_Verdict(str(goal.what), "missing, or nothing to put it on"))
                continue
            item = objects[index]
            error, fault, turn = _error(goal, item, objects), self._fault(index, item), None
            if error > (TOLERANCE if goal.at else 0):
                fault = f"{100 * error:.1f} cm from its goal"
            if goal.yaw_deg is not None and not item.round:
                turn = abs(wrap(math.degrees(item.yaw) - goal.yaw_deg, 180))
            feat = self._feat(goal, index, objects)
            fault = fault or (feat.fault if feat else "")
            verdicts.append(_Verdict(item.name, fault, error, turn, feat))
        return verdicts

    def _feat(self, goal: Goal, index: int, objects: Sequence[SceneObject]) -> Push | Stack | None:
        """How an object was pushed or stacked, if its goal asks for either."""
        item, body = objects[index], self._data.body(objects[index].id)
        if goal.skill == "push":
            model = self._data.model
            friction = float(model.geom_friction[model.body_geomadr[body.id], 0])
            return self._touches.get(index, Touches()).judge(item, friction)
        supports = (other for other in objects if goal.onto and goal.onto.selects(other))
        if goal.skill == "stack" and (support := support_of(item, supports)):
            return judge_stack(item, support)
        return None

    def _fault(self, index: int, item: SceneObject) -> str:
        if any(0 <= a < self._robots and b == self._robots + index for a, b in self._pairs):
            return "not released"
        if item.top < self._fleet.room.nearest_surface(*item.position[:2]).height:
            return "on the floor"
        if self._data.body(item.id).xmat[8] <= UPRIGHT:
            return "not upright"
        moved = math.dist(self._trail[0][self._robots + index], item.position)
        return "still moving" if item.label == "block" and moved > _AT_REST else ""


def _error(goal: Goal, item: SceneObject, objects: Sequence[SceneObject]) -> float:
    """Distance to the goal's point, or to being over one of its supports [m]."""
    if not goal.what.selects(item):
        return math.inf
    if goal.at:
        return item.distance(goal.at)
    supports = (o for o in objects if goal.onto and goal.onto.selects(o) and o is not item)
    gaps = (
        max(o.footprint.distance(*item.position[:2]), 1e-3) * (not o.carries(item))
        for o in supports
    )
    return min(gaps, default=math.inf)
