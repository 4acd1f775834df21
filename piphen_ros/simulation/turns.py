"""Running a campaign in a world where all robots act once in each step."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Protocol

from piphen_ros.brain.progress import TaskResult
from piphen_ros.brain.team import Roster
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.graph import SemanticGraph
from piphen_ros.scene.room import Room
from piphen_ros.scene.sighting import Sighting, Witness
from piphen_ros.scene.skills import Code, SkillRequest, SkillResult

NO_MAP = Room((), Footprint(0.0, 0.0))
"""Fusion asks a room only for its surfaces."""


class Arena(Protocol):
    """A world, as its robots meet it."""

    @property
    def robots(self) -> Sequence[str]:
        """Their names."""

    def observe(self, robot: str) -> list[Sighting]:
        """What one robot has in sight, itself included."""

    def act(self, orders: Mapping[str, SkillRequest]) -> Mapping[str, bool]:
        """Take one step, in which robots without an order idle. Returns who succeeded."""


class Leader(Protocol):
    """A `Campaign`, or a baseline in its place."""

    def step(self) -> TaskResult | None:
        """Give orders, or return the result."""


class _Post:
    """A `Link` that keeps orders until the step is taken."""

    def __init__(self) -> None:
        self.orders: dict[str, SkillRequest] = {}
        self.outcomes: dict[str, Future[SkillResult]] = {}

    def send(self, robot: str, request: SkillRequest) -> Future[SkillResult]:
        self.orders[robot], self.outcomes[robot] = request, Future()
        return self.outcomes[robot]

    def cancel(self, robot: str) -> None:
        self.orders.pop(robot, None)

    def think[T](self, job: Callable[[], T]) -> Future[T]:
        outcome: Future[T] = Future()
        outcome.set_result(job())
        return outcome


def play(arena: Arena, lead: Callable[[Roster], Leader], cap: int) -> int:
    """Step until the leader is done, or `cap` times. Returns the steps taken, a second each."""
    post = _Post()
    team = Roster(arena.robots, NO_MAP, post)
    leader, witnesses = lead(team), {robot: Witness(robot) for robot in arena.robots}
    graphs: list[SemanticGraph] = []
    for step in range(cap):
        graphs = [
            witness.report(arena.observe(robot), [g for g in graphs if g.source != robot], step)
            for robot, witness in witnesses.items()
        ]
        for graph in graphs:
            team.hear(graph, step)
        team.update(step)
        if leader.step():
            return step
        orders, post.orders = post.orders, {}
        for robot, success in arena.act(orders).items():
            post.outcomes[robot].set_result(SkillResult(Code.OK if success else Code.MISSED))
    return cap
