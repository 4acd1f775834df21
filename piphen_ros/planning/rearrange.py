"""From subtasks to an order of moves, setting objects aside where they block each other."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, permutations

from piphen_ros.control.contents import contents_of
from piphen_ros.planning import pddl
from piphen_ros.planning.permissions import Permissions
from piphen_ros.planning.spots import GAP, Reachable, clash, spots_aside
from piphen_ros.planning.subtasks import Subtask, ground
from piphen_ros.planning.task import Task
from piphen_ros.scene.objects import SceneObject, neighbours
from piphen_ros.scene.room import Room

# A move meets at most one goal, so this search makes every direct move before it sets anything
# aside, and then sets aside as little as gets it further.
_DOMAIN = pddl.Domain.shipped("rearrange", "eager_wastar([goalcount()], w=5)")
_DEFAULTS = Permissions()
_BYSTANDERS = 24
"""Beyond three for each subtask, only this many of the nearest objects may be set aside."""


@dataclass(frozen=True, eq=False)
class Move:
    """Bring one object from one place to another.

    Attributes:
        item: The object where it is picked up.
        target: The object where it is put down.
        after: Earlier moves that make room for this one, or move its object or one that it awaits.
        skill: `push`, or else the skill that puts it down after a pick.
        robots: Those that may make it. If there are none, any may.
        laden: Whether what is in the object goes with it.
        awaits: The ids of the objects that must lie at their goals before it begins.
    """

    item: SceneObject
    target: SceneObject
    after: tuple["Move", ...] = ()
    skill: str = "place"
    robots: tuple[str, ...] = ()
    laden: bool = False
    awaits: frozenset[str] = frozenset()

    def allows(self, robot: str) -> bool:
        """Whether its goal lets a robot make it."""
        return not self.robots or robot in self.robots


@dataclass(frozen=True)
class Plan:
    """What can be done about a task, and what cannot.

    Attributes:
        subtasks: All of them.
        moves: In an order in which they can be made.
        surfaces: The names of those on which a change could alter the plan.
    """

    subtasks: tuple[Subtask, ...]
    moves: tuple[Move, ...]
    surfaces: frozenset[str] = frozenset()


def make_plan(
    task: Task,
    room: Room,
    objects: Sequence[SceneObject],
    reachable: Reachable,
    stuck: Mapping[str, str],
    permissions: Permissions = _DEFAULTS,
    fetched: Collection[str] = (),
) -> Plan:
    """Plan as much of a task as is possible.

    Args:
        task: The goals.
        room: The surfaces.
        objects: Every object at rest, with fleet-wide ids.
        reachable: Whether some robot can grasp or release an object where it is given.
        stuck: Objects that must not be tried again, by id, with the reason.
        permissions: What the owner allows.
        fetched: The ids of objects that were put down part of the way to their goals.
    """
    around = zip(objects, neighbours(objects), strict=True)
    barred = {o.id: why for o, near in around if (why := permissions.against(room, o, near))}
    stuck = {**stuck, **barred}

    def vetted(subtask: Subtask) -> Subtask:
        item = subtask.item
        if problem := permissions.against_move(room, subtask, objects):
            return subtask.skipped(barred.get(item.id, problem) if item else problem)
        if item and subtask.target and item.id in stuck:
            return subtask.skipped(stuck[item.id], item)
        return subtask

    def movable(item: SceneObject) -> bool:
        return item.id not in stuck and _named(task, item) and reachable(item)

    def free(spot: SceneObject) -> bool:
        return reachable(spot) and not permissions.rules.against_placing(room, spot, objects)

    subtasks = list(map(vetted, ground(task, room, objects, reachable, stuck, fetched)))
    surfaces = _surfaces(task, room, objects, subtasks)
    return Plan(*_sequence(task, room, objects, subtasks, movable, free), surfaces)


def _sequence(
    task: Task,
    room: Room,
    objects: Sequence[SceneObject],
    subtasks: list[Subtask],
    movable: Reachable,
    free: Reachable,
) -> tuple[tuple[Subtask, ...], tuple[Move, ...]]:
    """Give up one subtask after another, until the moves for the rest have an order."""
    while pending := [(i, s.target) for i, s in enumerate(subtasks) if s.target]:
        earlier = {index: _earlier(task, subtasks[index], subtasks) for index, _ in pending}
        if late := [(index, s) for index in earlier for s in earlier[index] if s.problem]:
            for index, failed in late:
                subtasks[index] = subtasks[index].skipped(f"it comes after the {failed.name}")
            continue
        riders = {index: _riders(subtasks[index], objects) for index, _ in pending}
        settled = {s.item.id for s in subtasks if s.item and s.done}.union(*riders.values())
        bystanders = (
            o.id for o in _nearest_first(objects, subtasks) if o.id not in settled and movable(o)
        )
        loose = {*islice(bystanders, _BYSTANDERS + 3 * len(pending)), *(o.id for _, o in pending)}
        obstacles = [
            (index, other)
            for index, target in pending
            for other in objects
            if other.id != target.id and other.id not in riders[index]
            if clash(target, other, GAP * (other.id in loose))
        ]
        fixed = [(index, other) for index, other in obstacles if other.id not in loose]
        if not fixed:
            wanted = {target: _wanted(subtasks[i], target, earlier[i]) for i, target in pending}
            crews = {s.item.id: s.goal.robots for s in subtasks if s.item and s.goal}
            moves = _order(room, objects, wanted, loose, free, crews)
            if moves is not None:
                return tuple(subtasks), moves
        index, culprit = next(iter(fixed or obstacles), (pending[0][0], None))
        reason = f"the {culprit.name} is in the way" if culprit else "something lies on it"
        subtasks[index] = subtasks[index].skipped(reason, culprit)
    return tuple(subtasks), ()


def _earlier(task: Task, subtask: Subtask, subtasks: Iterable[Subtask]) -> list[Subtask]:
    goals = task.before(subtask.goal) if subtask.goal else []
    return [other for other in subtasks if other.goal in goals]


def _riders(subtask: Subtask, objects: Sequence[SceneObject]) -> set[str]:
    """The ids of what is in a laden object. Only a goal of its own takes such a thing out."""
    dish = subtask.item
    return {item.id for item in contents_of(dish, objects)} if dish and subtask.laden else set()


def _wanted(subtask: Subtask, target: SceneObject, earlier: Iterable[Subtask]) -> Move:
    """The move that would meet a subtask if nothing were in the way."""
    robots = subtask.goal.robots if subtask.goal else ()
    awaits = frozenset(other.item.id for other in earlier if other.item)
    return Move(subtask.item or target, target, (), subtask.skill, robots, subtask.laden, awaits)


def _surfaces(
    task: Task, room: Room, objects: Sequence[SceneObject], subtasks: Iterable[Subtask]
) -> frozenset[str]:
    """Where the chosen objects are, and where any goal leads."""
    supports = (o for goal in task.goals if goal.onto for o in goal.onto.supports(objects, room))
    items = *supports, *(subtask.item for subtask in subtasks if subtask.item)
    points = *(item.position[:2] for item in items), *(goal.at for goal in task.goals if goal.at)
    return frozenset(room.nearest_surface(*point).name for point in points)


def _nearest_first(
    objects: Iterable[SceneObject], subtasks: Iterable[Subtask]
) -> list[SceneObject]:
    """By distance from where the moves to come begin and end."""
    ends = [end.position for s in subtasks if s.item and s.target for end in (s.item, s.target)]
    return sorted(objects, key=lambda item: min(map(item.distance, ends)))


def _named(task: Task, item: SceneObject) -> bool:
    """Any plain cuboid is called a block, so that counts as a name only if the task uses it."""
    return item.label != "block" or any(goal.what.selects(item) for goal in task.goals)


def _order(
    room: Room,
    objects: Sequence[SceneObject],
    targets: Mapping[SceneObject, Move],
    loose: set[str],
    reachable: Reachable,
    crews: Mapping[str, tuple[str, ...]],
) -> tuple[Move, ...] | None:
    """Solve the PDDL problem. A spot is an object at a place, so its id says whose it is.

    `targets` gives the move to each place that must be taken in the end, and `crews` the robots
    that may set an object aside, by its id.
    """
    starts = [item for item in objects if item.id in loose]
    fixed = [item for item in objects if item.id not in loose]
    places, laden = list(targets), {move.target.id for move in targets.values() if move.laden}
    for item in starts:
        if item.id in laden:
            continue  # Its filling is bound for where it stands, so it moves only once.
        others = [other for other in starts if other.id != item.id]
        blocks = any(clash(item, target) for target in targets if target.id != item.id)
        if blocks or any(other.carries(item) for other in others):
            places += spots_aside(room, item, [*targets, *fixed], others, reachable)

    spots = [*starts, *places]
    pairs = [(a, b) for a, b in permutations(spots, 2) if a.id != b.id]
    overlaps = {(a, b) for a, b in pairs if clash(a, b) and not (a in targets and b in targets)}
    covers = {(a, b) for a, b in permutations(starts, 2) if b.carries(a)}
    steps = pddl.solve(
        _DOMAIN,
        objects={"item": [item.id for item in starts], "spot": spots},
        initial=[
            *(("at", item.id, item) for item in starts),
            *(("occupied", item) for item in starts),
            *(("may-rest", place.id, place) for place in places),
            *(("overlaps", *pair) for pair in pairs if pair in overlaps),
            *(("covers", *pair) for pair in pairs if pair in covers),
            *(("follows", a, b) for a in targets for b in targets if b.id in targets[a].awaits),
        ],
        goal=[("at", target.id, target) for target in targets],
    )
    if steps is None:
        return None
    moves: list[Move] = []
    for _, _, item, target in steps:
        step = targets.get(target) or Move(item, target, robots=crews.get(item.id, ()))
        after = tuple(
            move
            for move in moves
            if move.item.id in {item.id, *step.awaits}
            or (move.item, target) in overlaps
            or (move.item, item) in covers
        )
        moves.append(replace(step, item=item, after=after))
    return tuple(moves)
