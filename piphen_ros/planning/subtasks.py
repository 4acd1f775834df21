"""Grounding a task in a world: which object serves which goal, and exactly where it goes."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from piphen_ros.planning.spots import Reachable, clash, spot_on
from piphen_ros.planning.task import Goal, Task
from piphen_ros.scene.matching import assign
from piphen_ros.scene.objects import SceneObject, support_of
from piphen_ros.scene.pose import wrap
from piphen_ros.scene.room import Room

TOLERANCE = 0.022
"""An object that is believed to be this close to its goal is left alone [m]."""
MISSING = "not found"
_TURN_TOLERANCE = 0.35


@dataclass(frozen=True)
class Subtask:
    """One object's part of a task.

    Attributes:
        name: For the user, such as "red cup".
        item: The object chosen, if there is one.
        target: The same object where it has to go; None if it is there, or cannot go.
        problem: Why it cannot be done, if so.
    """

    name: str
    item: SceneObject | None = None
    target: SceneObject | None = None
    problem: str = ""

    @property
    def done(self) -> bool:
        """Whether the object is where it belongs."""
        return not self.problem and self.target is None

    def skipped(self, problem: str) -> "Subtask":
        """The same subtask, given up."""
        return replace(self, target=None, problem=problem)


def ground(
    task: Task,
    room: Room,
    objects: Sequence[SceneObject],
    reachable: Reachable,
    stuck: Collection[str] = (),
) -> list[Subtask]:
    """Choose objects for the goals, nearest first, passing over those whose ids are `stuck`."""

    def movable(item: SceneObject) -> bool:
        return item.id not in stuck and reachable(item)

    points = [goal for goal in task.goals if goal.at]
    subtasks = _ground_points(points, room, objects, movable)
    for goal in task.goals:
        if goal.onto:
            subtasks += _ground_onto(goal, objects, subtasks, movable, reachable)

    checked: list[Subtask] = []
    for subtask in subtasks:
        finals = [s.target or s.item for s in (*checked, *(s for s in subtasks if s.done))]
        problem = ""
        if subtask.item and subtask.target:
            rivals = [o for o in finals if o and o.id != subtask.item.id]
            if not reachable(subtask.item):
                problem = "out of reach, or too wide to grasp"
            elif not reachable(subtask.target):
                problem = "its goal is out of reach"
            elif rival := next((o for o in rivals if clash(o, subtask.target, 0.0)), None):
                problem = f"its goal overlaps the {rival.name}"
        checked.append(subtask.skipped(problem) if problem else subtask)
    return checked


def _ground_points(
    goals: Sequence[Goal], room: Room, objects: Sequence[SceneObject], movable: Reachable
) -> list[Subtask]:
    def cost(goal: Goal, item: SceneObject) -> float:
        if not goal.what.selects(item):
            return math.inf
        distance = item.distance(goal.at or ())
        return -10.0 if distance < TOLERANCE else distance + 100 * (not movable(item))

    subtasks = [Subtask(str(goal.what), problem=MISSING) for goal in goals]
    for row, column in assign([[cost(goal, o) for o in objects] for goal in goals]).items():
        goal, item = goals[row], objects[column]
        if goal.at:
            yaw = item.yaw if goal.yaw_deg is None else math.radians(goal.yaw_deg)
            aligned = item.round or abs(wrap(yaw - item.yaw, math.pi)) < _TURN_TOLERANCE
            target = item.resting_at(*goal.at, room.nearest_surface(*goal.at).height, yaw)
            there = item.distance(goal.at) < TOLERANCE and aligned
            subtasks[row] = Subtask(item.name, item, None if there else target)
    return subtasks


def _ground_onto(
    goal: Goal,
    objects: Sequence[SceneObject],
    earlier: Sequence[Subtask],
    movable: Reachable,
    reachable: Reachable,
) -> list[Subtask]:
    used = {subtask.item.id for subtask in earlier if subtask.item}
    moving = {subtask.item.id for subtask in earlier if subtask.item and subtask.target}
    supports = [o for o in objects if goal.onto and goal.onto.selects(o)]
    items = [o for o in objects if goal.what.selects(o) and o.id not in used and o not in supports]
    items.sort(key=lambda item: (support_of(item, supports) is None, not movable(item)))
    wanted = max(len(items), 1) if goal.count == "all" else goal.count

    # A support that has still to be moved is loaded by the plan that follows its move.
    settled = [support for support in supports if support.id not in moving]
    crowd = [*objects, *(subtask.target for subtask in earlier if subtask.target)]
    subtasks = []
    for item in items[:wanted]:
        if support_of(item, supports):
            subtasks.append(Subtask(item.name, item))
            continue
        others = [other for other in crowd if other.id != item.id]
        spots = (spot_on(support, item, others, reachable) for support in settled)
        if target := next(filter(None, spots), None):
            crowd += [target] * movable(item)
            subtasks.append(Subtask(item.name, item, target))
        else:
            problem = f"no room within reach on the {goal.onto}"
            problem = problem if supports else f"{goal.onto} {MISSING}"
            subtasks.append(Subtask(item.name, item, problem=problem))
    return subtasks + [Subtask(str(goal.what), problem=MISSING)] * (wanted - len(subtasks))
