"""Which robot is to make which of the moves that are left."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from piphen_ros.brain.jobs import Job
from piphen_ros.brain.team import Team
from piphen_ros.planning.allocation import PLACE_SECONDS, SPEED, Availability
from piphen_ros.planning.rearrange import Move
from piphen_ros.planning.relay import Meeting, NoMeeting


class _Shares(NamedTuple):
    """Each robot's moves, and the first move that none can make alone, with what it takes."""

    queues: dict[str, list[Move]]
    left: Move | None = None
    remedy: Meeting | str = ""


class Dispatch:
    """Has the allocator share out the moves, off the brain's thread.

    Attributes:
        queues: Each robot's moves in order, or None while they are out of date.
        relays: The moves that begin with a handover.
    """

    def __init__(self, team: Team) -> None:
        self._team = team
        self.queues: dict[str, list[Move]] | None = None
        self.relays: dict[Move, Meeting] = {}
        self._sharing: Future[_Shares] | None = None
        self._able: list[str] = []
        self._worked = dict.fromkeys(team.fleet.robots, 0.0)
        self._clocked: float | None = None

    def clock(self) -> None:
        """Add up each robot's working time, by which the shares are evened out."""
        team = self._team
        elapsed, self._clocked = min(team.now - (self._clocked or team.now), 1.0), team.now
        for robot in self._worked:
            self._worked[robot] += elapsed * team.working(robot)

    def clear(self) -> None:
        """Have the moves shared out afresh."""
        self.queues = self._sharing = None

    def call_roll(self) -> bool:
        """Note who can work. Returns whether a robot has joined."""
        before, self._able = self._able, self._team.able
        if before != self._able:
            self.clear()
        return not set(self._able) <= set(before)

    def update(
        self, moves: Sequence[Move], jobs: Mapping[str, Job], failed: Collection[tuple[str, str]]
    ) -> tuple[Move, str] | None:
        """Bring the queues one step nearer to being current.

        Returns:
            A move that the whole fleet cannot make, even by a handover, and why.
        """
        team = self._team
        if self.queues is not None or not self._able:
            return None
        if self._sharing is None:
            robots = {robot: self._availability(robot, jobs.get(robot)) for robot in self._able}
            given = list(moves), robots, team.stands, team.floor, failed
            sharing = partial(_share, given[0], partial(team.allocate, *given), team.meetings())
            self._sharing = team.link.think(sharing)
        if not self._sharing.done():
            return None
        queues, left, remedy = self._sharing.result()
        self.queues, self.relays, self._sharing = queues, {}, None
        if left is None:
            return None
        if isinstance(remedy, str):
            return (left, remedy) if len(queues) == len(team.fleet.robots) else None
        if not any(job.meeting for job in jobs.values()):  # Or two givers might wait.
            queues[remedy.giver].append(left)
            self.relays[left] = remedy
        return None

    def _availability(self, robot: str, job: Job | None) -> Availability:
        team = self._team
        here = team.pose(robot)[:2]
        if job is None:
            return Availability(here, 0.0, self._worked[robot], robot in team.untried)
        stands = team.stands(robot, job.move)
        there = stands[1] if stands and team.gets_to(robot, job.target) else here
        least = math.dist(here, there) / SPEED + PLACE_SECONDS / 2
        seconds = max(job.due - team.now, least)
        return Availability(there, seconds, self._worked[robot] + seconds)


def _share(
    moves: list[Move],
    allocation: Callable[[], dict[str, list[Move]]],
    meetings: Callable[..., Meeting],
) -> _Shares:
    queues = allocation()
    assigned = {move for queue in queues.values() for move in queue}
    left = next((move for move in moves if move not in assigned), None)
    if left is None:
        return _Shares(queues)
    try:
        return _Shares(queues, left, meetings(left))
    except NoMeeting as reason:
        only = f" (its goal allows only {', '.join(left.robots)})" if left.robots else ""
        return _Shares(queues, left, f"{reason}{only}")
