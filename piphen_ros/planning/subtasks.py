"""Grounding a task in a world: which object serves which goal, and exactly where it goes."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from piphen_ros.control import swings
from piphen_ros.control.contents import contents_of, laden
from piphen_ros.planning.spots import Reachable, clash, spot_on, spot_over
from piphen_ros.planning.task import Goal, Task
from piphen_ros.scene.footprint import signed_distances
from piphen_ros.scene.matching import assign
from piphen_ros.scene.objects import UNKNOWN, SceneObject
from piphen_ros.scene.overhang import DARING, critical_share
from piphen_ros.scene.pose import wrap
from piphen_ros.scene.room import Room

TOLERANCE = 0.022
"""An object that is believed to be this close to its goal is left alone [m]."""
MISSING = "not found"
_TURN_TOLERANCE = math.radians(15)
_BRINK = 0.015
_BEGUN = 5.0
"""A dish that holds some of its filling is chosen before one that is this much nearer [m]."""

type _Slots = list[tuple[Goal, SceneObject | None]]


@dataclass(frozen=True)
class Subtask:
    """One object's part of a task.

    Attributes:
        name: For the user, such as "red cup".
        item: The object chosen, if there is one.
        target: The same object where it has to go; None if it is there, or cannot go.
        problem: Why it cannot be done, if so.
        skill: What brings it to its target.
        culprit: The object that causes the problem by staying where it is, if one does.
        goal: The one that it serves.
    """

    name: str
    item: SceneObject | None = None
    target: SceneObject | None = None
    problem: str = ""
    skill: str = "place"
    culprit: SceneObject | None = None
    goal: Goal | None = None

    @property
    def done(self) -> bool:
        """Whether the object is where it belongs."""
        return not self.problem and self.target is None

    @property
    def laden(self) -> bool:
        """Whether what is in the object goes with it."""
        return bool(self.goal and self.goal.keep_contents)

    @property
    def doubtful(self) -> bool:
        """Whether its problem could be one of perception."""
        return MISSING in self.problem or UNKNOWN in self.problem

    def skipped(self, problem: str, culprit: SceneObject | None = None) -> "Subtask":
        """The same subtask, given up."""
        return replace(self, target=None, problem=problem, culprit=culprit)


def ground(
    task: Task,
    room: Room,
    objects: Sequence[SceneObject],
    reachable: Reachable,
    stuck: Collection[str] = (),
    fetched: Collection[str] = (),
) -> list[Subtask]:
    """Choose objects for the goals, nearest first, passing over those whose ids are `stuck`.

    Those whose ids are `fetched` have left a goal's `from` on their way, and still serve it.
    """

    def movable(item: SceneObject) -> bool:
        return item.id not in stuck and reachable(item)

    slots = fill_slots(task, room, objects, movable, fetched)
    if dishes := _dishes(task, slots):  # Only now is it known which dish each filling is for.
        slots = fill_slots(task, room, objects, movable, fetched, dishes)
    subtasks: list[Subtask] = []
    for goal, chosen in sorted(slots, key=lambda slot: slot[0].at is None):
        full = chosen and goal.keep_contents and laden(chosen, contents_of(chosen, objects))
        item, own = full or chosen, dishes.get(goal, ())
        if goal.at:
            subtask = _to_point(goal, item, room)
        else:
            subtask = _onto(goal, item, room, objects, subtasks, reachable, own)
        subtasks.append(replace(subtask, goal=goal))
    return _feasible(subtasks, reachable)


def _feasible(subtasks: Sequence[Subtask], reachable: Reachable) -> list[Subtask]:
    """Give up those with an end out of reach, or with a goal that another object takes."""
    checked: list[Subtask] = []
    for subtask in subtasks:
        finals = [s.target or s.item for s in (*checked, *(s for s in subtasks if s.done))]
        problem = ""
        if subtask.item and subtask.target:
            rivals = [o for o in finals if o and o.id != subtask.item.id]
            rivals = [o for o in rivals if not (subtask.laden and subtask.item.carries(o))]
            carried = subtask.skill != "push"
            if carried and not reachable(subtask.item):
                problem = "out of reach, or too wide to grasp"
            elif carried and not reachable(subtask.target):
                problem = "its goal is out of reach"
            elif rival := next((o for o in rivals if clash(o, subtask.target, 0.0)), None):
                problem = f"its goal overlaps the {rival.name}"
        checked.append(subtask.skipped(problem) if problem else subtask)
    return checked


def fill_slots(
    task: Task,
    room: Room,
    objects: Sequence[SceneObject],
    movable: Reachable,
    fetched: Collection[str] = (),
    dishes: Mapping[Goal, Collection[SceneObject]] | None = None,
) -> _Slots:
    """An object for each place that the goals ask for. `all` takes what the others leave.

    A goal that is among `dishes` may mean only those by its `onto`.
    """
    scopes = {id(g): _scope(g, objects, (dishes or {}).get(g, ())) for g in task.goals}

    def cost(goal: Goal, item: SceneObject) -> float:
        scope = scopes[id(goal)]
        if not (goal.admits(item, scope, room) or (item.id in fetched and goal.what.selects(item))):
            return math.inf
        if goal.at:
            distance = item.distance(goal.at)
            there = distance < TOLERANCE
        else:
            supports = goal.onto.supports(scope, room) if goal.onto else []
            distance = min((item.distance(other.position) for other in supports), default=0.0)
            there = goal.arrival(item, scope, room) is not None
        begun = any(g.what.selects(o) for g in task.fillers(goal) for o in contents_of(item, scope))
        return -10.0 if there else distance + 100 * (not movable(item)) - _BEGUN * begun

    counted = [goal for goal in task.goals if goal.count != "all" for _ in range(goal.count)]
    chosen = assign([[cost(goal, item) for item in objects] for goal in counted])
    slots = [(g, objects[chosen[row]] if row in chosen else None) for row, g in enumerate(counted)]
    for goal in task.goals:
        if goal.count == "all":
            fitting = [item for item in objects if cost(goal, item) < math.inf]
            rest = [item for item in fitting if all(item is not taken for _, taken in slots)]
            slots += [(goal, item) for item in sorted(rest, key=partial(cost, goal))]
            slots += [] if fitting else [(goal, None)]
    return slots


def _dishes(task: Task, slots: _Slots) -> dict[Goal, list[SceneObject]]:
    """For each goal that fills a dish before that is carried off, the dishes that were chosen."""
    dishes: dict[Goal, list[SceneObject]] = {}
    for goal, dish in slots:
        for filler in task.fillers(goal):
            if dish and filler.onto and filler.onto.selects(dish):
                dishes.setdefault(filler, []).append(dish)
    return dishes


def _scope(
    goal: Goal, objects: Sequence[SceneObject], dishes: Collection[SceneObject]
) -> Sequence[SceneObject]:
    """The objects, without those others that a goal's `onto` could mean if it has `dishes`."""
    if not (dishes and goal.onto):
        return objects
    kept = [*dishes, *(o for o in objects if goal.origin and goal.origin.selects(o))]
    return [item for item in objects if item in kept or not goal.onto.selects(item)]


def _to_point(goal: Goal, item: SceneObject | None, room: Room) -> Subtask:
    if item is None or goal.at is None:
        return Subtask(str(goal.what), problem=MISSING)
    yaw = item.yaw if goal.yaw_deg is None else math.radians(goal.yaw_deg)
    aligned = item.round or abs(wrap(yaw - item.yaw, math.pi)) < _TURN_TOLERANCE
    tolerance = swings.TOLERANCE if goal.skill == "push" else TOLERANCE
    if item.distance(goal.at) < tolerance and aligned:
        return Subtask(item.name, item)
    surface = room.nearest_surface(*goal.at)
    if surface.footprint.distance(*goal.at) > -_BRINK:
        return Subtask(item.name, item, problem="its goal is too near the edge to be stable")
    return Subtask(
        item.name, item, item.resting_at(*goal.at, surface.height, yaw), skill=goal.skill
    )


def _onto(
    goal: Goal,
    item: SceneObject | None,
    room: Room,
    objects: Sequence[SceneObject],
    earlier: Sequence[Subtask],
    reachable: Reachable,
    dishes: Collection[SceneObject],
) -> Subtask:
    onto, skill, scope = goal.onto, goal.skill, _scope(goal, objects, dishes)
    if item is None or onto is None:
        return Subtask(str(goal.what), problem=MISSING)
    supports = [other for other in onto.supports(scope, room) if other.id or skill != "stack"]
    under = goal.arrival(item, scope, room)
    if under and (skill != "stack" or (under.id and critical_share(item, under) >= DARING)):
        return Subtask(item.name, item)
    if not supports:
        return Subtask(item.name, item, problem=f"{onto} {MISSING}")
    moving = [s.target for s in earlier if s.item and s.target and reachable(s.item)]
    others = [other for other in (*objects, *moving) if other.id != item.id]
    # A support that has still to be moved is loaded by the plan that follows its move.
    settled = dishes or [s for s in supports if all(s.id != o.id for o in moving)]
    spot = spot_over if skill == "stack" else spot_on

    def usable(place: SceneObject) -> bool:
        """A place may be drawn beyond its table's edge."""
        surface = room.nearest_surface(*place.position[:2])
        return surface.footprint.distance(*place.position[:2]) < -_BRINK and reachable(place)

    target = next(
        filter(None, (spot(_facing(room, o), item, others, usable) for o in settled)), None
    )
    problem = "" if target else f"no room within reach on the {onto}"
    return Subtask(item.name, item, target, problem, skill)


def _facing(room: Room, support: SceneObject) -> SceneObject:
    """A round support has no yaw of its own, and is given that of a robot at the nearest edge."""
    if not support.round:
        return support
    at = support.position[:2]
    x, y = -signed_distances([room.nearest_surface(*at).footprint], at)[1][0]
    return replace(support, yaw=math.atan2(y, x))
