"""Who makes which move, and in what order: a beam search over a simple model of time.

The model knows driving distances, which moves must wait for which, and that two robots cannot
work side by side. It prefers the schedule that ends soonest and shares the work most evenly.
"""

import heapq
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from piphen_ros.control.floor import FloorGrid
from piphen_ros.planning.rearrange import Move
from piphen_ros.scene.pose import Vec2

SPEED = 0.19
PICK_SECONDS, PLACE_SECONDS = 6.0, 7.0
_CROWDED = 0.8
_SWAP_SECONDS, _PASS_SECONDS = 4.0, 4.0
_FAIRNESS = 0.4
_BEAM = 32


class Availability(NamedTuple):
    """Where a robot will be when it is next free, and in how many seconds."""

    position: Vec2
    seconds: float
    worked: float = 0.0
    """How long it will have worked on the task by then [s]."""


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
    stands: Callable[[str, Move], tuple[Vec2, Vec2] | None],
    floor: FloorGrid,
    failed: Collection[tuple[str, str]] = (),
) -> dict[str, list[Move]]:
    """Share moves among robots.

    Args:
        moves: Those not yet begun. Prerequisites that are not among them count as met.
        robots: The robots that can work.
        stands: Where a robot stands to begin and to end a move, or None if it cannot make it.
        floor: Gives driving distances.
        failed: Robots, with the ids of objects that they failed to move. Others get those first.

    Returns:
        Each robot's moves, in order. A move that no robot can make is left out.
    """
    points = [robot.position for robot in robots.values()]
    legs: dict[tuple[int, int], int] = {}
    for m, move in enumerate(moves):
        able = {}
        for r, (name, robot) in enumerate(robots.items()):
            ends = stands(name, move)
            if ends and np.isfinite(floor.distances([robot.position, *ends])).all():
                able[r] = *ends, (name, move.item.id) in failed
        for r, (pick, place, has_failed) in able.items():
            if not has_failed or all(other[2] for other in able.values()):
                legs[r, m] = len(points)
                points += [pick, place]
    apart = np.linalg.norm(np.array(points)[:, None] - points, axis=2)
    model = _Model(moves, legs, np.minimum(floor.distances(points), 1e3) / SPEED, apart < _CROWDED)

    clocks = tuple(robot.seconds for robot in robots.values())
    worked = tuple(robot.worked for robot in robots.values())
    stays = tuple(((r, 0.0, until),) for r, until in enumerate(clocks))
    beam = [_Partial(0.0, clocks, worked, stays, {}, ())]
    while children := [child for partial in beam for child in model.extend(partial)]:
        beam = heapq.nsmallest(_BEAM, children, key=lambda partial: partial.waste)
    best = min(beam, key=_cost)
    return {name: [moves[m] for r, m in best.order if r == i] for i, name in enumerate(robots)}


def _cost(partial: _Partial) -> float:
    uneven = max(partial.worked) - min(partial.worked)
    return max(partial.clocks) + 0.2 * partial.waste + _FAIRNESS * uneven


class _Model:
    def __init__(
        self,
        moves: Sequence[Move],
        legs: Mapping[tuple[int, int], int],
        drive: np.ndarray,
        crowded: np.ndarray,
    ) -> None:
        self._legs, self._drive, self._crowded = legs, drive.tolist(), crowded.tolist()
        index = {move: m for m, move in enumerate(moves)}
        self._after = [
            [
                (index[other], other.item.id == move.item.id)
                for other in move.after
                if other in index
            ]
            for move in moves
        ]

    def extend(self, partial: _Partial) -> list[_Partial]:
        """Give each possible move to the first robot to be free that can make any."""
        ready = [
            m
            for m, after in enumerate(self._after)
            if m not in partial.times and all(other in partial.times for other, _ in after)
        ]
        for r in sorted(range(len(partial.clocks)), key=partial.clocks.__getitem__):
            if children := [self._add(partial, r, m) for m in ready if (r, m) in self._legs]:
                return children
        return []

    def _add(self, partial: _Partial, r: int, m: int) -> _Partial:
        pick, place = self._legs[r, m], self._legs[r, m] + 1
        start, here = partial.clocks[r], partial.stays[r][-1][0]
        placed_before = [partial.times[other][1] for other, same in self._after[m] if same]
        cleared = [partial.times[other][0] for other, _ in self._after[m]]
        arrival = max([self._arrival(partial, r, here, pick, start), *placed_before])
        picked = self._admitted(partial, r, pick, start, arrival) + PICK_SECONDS
        arrival = max([self._arrival(partial, r, pick, place, picked), *cleared])
        placed = self._admitted(partial, r, place, picked, arrival) + PLACE_SECONDS
        needed = PICK_SECONDS + self._drive[pick][place] + PLACE_SECONDS
        worked = partial.worked[r] + needed + self._drive[here][pick]
        stays = ((pick, start, picked), (place, picked, placed))
        return _Partial(
            partial.waste + placed - start - needed,
            (*partial.clocks[:r], placed, *partial.clocks[r + 1 :]),
            (*partial.worked[:r], worked, *partial.worked[r + 1 :]),
            (*partial.stays[:r], stays, *partial.stays[r + 1 :]),
            {**partial.times, m: (picked, placed)},
            (*partial.order, (r, m)),
        )

    def _arrival(self, partial: _Partial, r: int, origin: int, goal: int, leaves: float) -> float:
        """Passing a teammate, whether it works or comes the other way, means a detour."""
        drive = self._drive
        direct = drive[origin][goal]
        for other, stays in enumerate(partial.stays):
            for theirs, since, until in stays if other != r else ():
                on_the_way = drive[origin][theirs] + drive[theirs][goal] < direct + 2.0
                if on_the_way and since < leaves + drive[origin][theirs] < until + 2.0:
                    return leaves + direct + _PASS_SECONDS
        return leaves + direct

    def _admitted(self, partial: _Partial, r: int, place: int, asked: float, due: float) -> float:
        """When a robot gets a place that it asks for at `asked` and could reach by `due`."""
        for other, stays in enumerate(partial.stays):
            for theirs, since, until in stays if other != r else ():
                if self._crowded[place][theirs] and until > asked and since < due + PICK_SECONDS:
                    due = max(due, until + _SWAP_SECONDS)
        return due
