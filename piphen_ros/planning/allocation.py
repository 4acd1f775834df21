"""Who makes which move, and in what order: a beam search over a simple model of time.

The model knows driving distances, which moves must wait for which, and that two robots cannot
work side by side. It prefers the schedule that ends soonest and shares the work most evenly.
"""

import heapq
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from piphen_ros.control.floor import FloorGrid
from piphen_ros.planning.rearrange import Move
from piphen_ros.planning.survey import berths
from piphen_ros.scene.pose import Vec2
from piphen_ros.scene.room import Room

SPEED = 0.19
PICK_SECONDS, PLACE_SECONDS = 6.0, 7.0
_CROWDED = 0.8
_SWAP_SECONDS, _PASS_SECONDS = 4.0, 4.0
_FAIRNESS = 0.4
_BEAM, _EFFORT = 32, 640
"""The beam's width, and the most that its width times the number of moves may be."""
_CHOICES = 16
"""A robot's next move is one of this many nearest."""

type _Stands = Callable[[str, Move], tuple[Vec2, Vec2] | None]
type _Ends = Callable[[str, Move], tuple[Vec2, ...]]
type _Failures = Collection[tuple[str, str]]


class Availability(NamedTuple):
    """Where a robot will be when it is next free, and in how many seconds."""

    position: Vec2
    seconds: float
    worked: float = 0.0
    """How long it will have worked on the task by then [s]."""
    untried: bool = False
    """Whether it has yet to work under its owner's eye. It is then called before nearer ones."""


class _Partial(NamedTuple):
    """Part of a schedule. Places are indices into the table of distances."""

    waste: float
    clocks: tuple[float, ...]
    worked: tuple[float, ...]
    stays: tuple[tuple[tuple[int, float, float], ...], ...]
    """For each robot, its latest (place, from, until) reservations."""
    times: Mapping[int, tuple[float, float]]
    """For each scheduled move, when it is picked and when it is placed."""
    order: tuple[tuple[int, int], ...]


def allocate(
    moves: Sequence[Move],
    robots: Mapping[str, Availability],
    stands: _Stands,
    floor: FloorGrid,
    failed: _Failures = (),
) -> dict[str, list[Move]]:
    """Share moves among robots.

    Args:
        moves: Those not yet begun. Prerequisites that are not among them count as met.
        robots: The robots that can work.
        stands: Where a robot stands to begin and to end a move, or None if it cannot make it.
        floor: Gives driving distances.
        failed: Robots, with the ids of objects that they failed to move. Others get those first.

    Returns:
        Each robot's moves, in order. A move that no robot can make is left out, and robots
        that there is no room for get none.
    """
    return next(schedules(moves, robots, stands, floor, failed))


def schedules(
    moves: Sequence[Move],
    robots: Mapping[str, Availability],
    stands: _Stands,
    floor: FloorGrid,
    failed: _Failures = (),
) -> Iterator[dict[str, list[Move]]]:
    """What `allocate` gives, and then the others that its search ended with, the best first."""
    ends = cache(partial(_ends, robots, stands, floor))
    crew = _crew(moves, robots, ends, floor.room, failed)
    places: dict[Vec2, int] = {}
    homes = [places.setdefault(robots[name].position, len(places)) for name in crew]
    legs: dict[tuple[int, int], tuple[int, ...]] = {}
    for m, move in enumerate(moves):
        for name in _fit_for(move, crew, ends, failed):
            stops = (places.setdefault(point, len(places)) for point in ends(name, move))
            legs[crew.index(name), m] = tuple(stops)
    points = list(places)
    apart = np.linalg.norm(np.array(points)[:, None] - points, axis=2)
    drive = np.minimum(floor.distances(points), 1e3) / SPEED
    index = {move: m for m, move in enumerate(moves)}
    after = [
        [(index[o], o.item.id in {m.item.id, *m.awaits}) for o in m.after if o in index]
        for m in moves
    ]
    starts = [(at, robots[n].seconds, robots[n].worked) for at, n in zip(homes, crew, strict=True)]
    for order in best_orders(after, legs, drive, apart < _CROWDED, starts):
        yield {name: [moves[m] for r, m in order if crew[r] == name] for name in robots}


def best_orders(
    after: Sequence[Sequence[tuple[int, bool]]],
    legs: Mapping[tuple[int, int], tuple[int, ...]],
    drive: np.ndarray,
    crowded: np.ndarray,
    starts: Sequence[tuple[int, float, float]],
) -> list[tuple[tuple[int, int], ...]]:
    """The search itself, which ranks orders of (robot, move) pairs. Those and places are indices.

    Args:
        after: For each move, those that it waits for, and whether it waits for their ends.
        legs: Where a robot begins and ends a move, for each pair that is possible.
        drive: The time from each place to each [s].
        crowded: Whether two places are too close for two robots.
        starts: Each robot's place, when it is free there, and how long it has worked by then [s].
    """
    model = _Model(after, legs, drive, crowded)
    _, clocks, worked = zip(*starts, strict=True)
    stays = tuple(((home, 0.0, until),) for home, until, _ in starts)
    beam = [_Partial(0.0, clocks, worked, stays, {}, ())]
    width = max(1, min(_BEAM, _EFFORT // max(len(after), 1)))
    while children := [child for schedule in beam for child in model.extend(schedule)]:
        beam = heapq.nsmallest(width, children, key=lambda schedule: schedule.waste)
    return [schedule.order for schedule in sorted(beam, key=_cost)]


def _ends(
    robots: Mapping[str, Availability], stands: _Stands, floor: FloorGrid, name: str, move: Move
) -> tuple[Vec2, ...]:
    """Where a robot stands to begin and to end a move, if it can get to both."""
    ends = stands(name, move)
    return (
        ends if ends and np.isfinite(floor.distances([robots[name].position, *ends])).all() else ()
    )


def _fit_for(move: Move, names: Sequence[str], ends: _Ends, failed: _Failures) -> Iterator[str]:
    """The robots that can make a move. Those that have failed at it count only if all have."""
    fresh = False
    for name in names:
        if (name, move.item.id) not in failed and ends(name, move):
            fresh = True
            yield name
    yield from (name for name in names if not fresh and ends(name, move))


def _crew(
    moves: Sequence[Move],
    robots: Mapping[str, Availability],
    ends: _Ends,
    room: Room,
    failed: _Failures,
) -> list[str]:
    """As many robots as the surfaces have berths for: those at work, and then the nearest.

    More would only shut each other in. One more is called for a move that none of these can make.
    """

    def remoteness(name: str) -> tuple[bool, bool, float]:
        position, seconds, _, untried = robots[name]
        distance = min((move.item.distance(position) for move in moves), default=0.0)
        return not seconds, not untried, distance

    spots = [o.position[:2] for move in moves for o in (move.item, move.target)]
    spots += [robot.position for robot in robots.values() if robot.seconds]
    size = sum(berths(room, surface) for surface in {room.nearest_surface(*at) for at in spots})
    ranked = sorted(robots, key=remoteness)
    useful = (n for n in ranked if robots[n].seconds or any(ends(n, move) for move in moves))
    crew = list(islice(useful, size)) or ranked[:1]
    for move in moves:
        best = next(_fit_for(move, [*crew, *ranked], ends, failed), crew[0])
        crew += [] if best in crew else [best]
    return [name for name in robots if name in crew]


def _cost(schedule: _Partial) -> float:
    uneven = max(schedule.worked) - min(schedule.worked)
    return max(schedule.clocks) + 0.2 * schedule.waste + _FAIRNESS * uneven


class _Model:
    def __init__(
        self,
        after: Sequence[Sequence[tuple[int, bool]]],
        legs: Mapping[tuple[int, int], tuple[int, ...]],
        drive: np.ndarray,
        crowded: np.ndarray,
    ) -> None:
        self._legs, self._drive, self._crowded = legs, drive.tolist(), crowded.tolist()
        self._after = after

    def extend(self, schedule: _Partial) -> list[_Partial]:
        """Give each possible move to the first robot to be free that can make any."""
        ready = [
            m
            for m, after in enumerate(self._after)
            if m not in schedule.times and all(other in schedule.times for other, _ in after)
        ]
        for r in sorted(range(len(schedule.clocks)), key=schedule.clocks.__getitem__):
            drive = self._drive[schedule.stays[r][-1][0]]
            if options := [(drive[leg[0]], m) for m in ready if (leg := self._legs.get((r, m)))]:
                nearest = sorted(m for _, m in heapq.nsmallest(_CHOICES, options))
                return [self._add(schedule, r, m) for m in nearest]
        return []

    def _add(self, schedule: _Partial, r: int, m: int) -> _Partial:
        pick, place = self._legs[r, m]
        start, here = schedule.clocks[r], schedule.stays[r][-1][0]
        placed_before = [schedule.times[other][1] for other, whole in self._after[m] if whole]
        cleared = [schedule.times[other][0] for other, _ in self._after[m]]
        arrival = max([self._arrival(schedule, r, here, pick, start), *placed_before])
        picked = self._admitted(schedule, r, pick, start, arrival) + PICK_SECONDS
        arrival = max([self._arrival(schedule, r, pick, place, picked), *cleared])
        placed = self._admitted(schedule, r, place, picked, arrival) + PLACE_SECONDS
        needed = PICK_SECONDS + self._drive[pick][place] + PLACE_SECONDS
        worked = schedule.worked[r] + needed + self._drive[here][pick]
        stays = ((pick, start, picked), (place, picked, placed))
        return _Partial(
            schedule.waste + placed - start - needed,
            (*schedule.clocks[:r], placed, *schedule.clocks[r + 1 :]),
            (*schedule.worked[:r], worked, *schedule.worked[r + 1 :]),
            (*schedule.stays[:r], stays, *schedule.stays[r + 1 :]),
            {**schedule.times, m: (picked, placed)},
            (*schedule.order, (r, m)),
        )

    def _arrival(self, schedule: _Partial, r: int, origin: int, goal: int, leaves: float) -> float:
        """Passing a teammate, whether it works or comes the other way, means a detour."""
        drive = self._drive
        direct = drive[origin][goal]
        for other, stays in enumerate(schedule.stays):
            for theirs, since, until in stays if other != r else ():
                on_the_way = drive[origin][theirs] + drive[theirs][goal] < direct + 2.0
                if on_the_way and since < leaves + drive[origin][theirs] < until + 2.0:
                    return leaves + direct + _PASS_SECONDS
        return leaves + direct

    def _admitted(self, schedule: _Partial, r: int, place: int, asked: float, due: float) -> float:
        """When a robot gets a place that it asks for at `asked` and could reach by `due`."""
        for other, stays in enumerate(schedule.stays):
            for theirs, since, until in stays if other != r else ():
                if self._crowded[place][theirs] and until > asked and since < due + PICK_SECONDS:
                    due = max(due, until + _SWAP_SECONDS)
        return due
