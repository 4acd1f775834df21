"""What the brain knows of its robots, and how it reaches them."""

import math
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Protocol

from piphen_ros.brain.fusion import Fusion
from piphen_ros.brain.progress import OUTAGE_PATIENCE
from piphen_ros.control.floor import FloorGrid
from piphen_ros.control.stations import Station, station_for
from piphen_ros.control.swings import point, push_space
from piphen_ros.control.teammate import whereabouts
from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.rules import overweight
from piphen_ros.planning.rearrange import Move
from piphen_ros.planning.relay import Hand, Meeting, NoMeeting, meeting_for
from piphen_ros.planning.strategy import allocator
from piphen_ros.planning.survey import nearest_crew
from piphen_ros.scene.authority import TASK_STRIDE, Heartbeat, Order, Whereabouts
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.graph import DISARMED, EMERGENCY_STOP, SemanticGraph
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Pose2, Vec2
from piphen_ros.scene.room import Room
from piphen_ros.scene.skills import Code, SkillRequest, SkillResult

ROBOT_SILENCE = 2.0
"""A robot whose graph is older than this is given no work [s]."""
SILENT = "silent"
ORDER_PATIENCE = 3.0
"""An order is lost once its robot has shown neither work on it nor a result for this long [s]."""
_SETTLING = 1.0
"""What is heard of a robot this soon after it is back may have gaps [s]."""


class Link(Protocol):
    """The brain's way out. No method may block, and futures resolve on the brain's own thread."""

    def send(self, robot: str, request: SkillRequest) -> Future[SkillResult]:
        """Start a skill, taking over from whatever the robot is running."""

    def cancel(self, robot: str) -> None:
        """Stop the skill that was last sent."""

    def think[T](self, job: Callable[[], T]) -> Future[T]:
        """Run a slow computation where it cannot delay the brain's heartbeat. It is only polled."""


@dataclass
class _Standing:
    number: int
    outcome: Future[SkillResult]
    confirmed_at: float


class Roster:
    """The robots' latest graphs, the world that they add up to, and the orders that stand.

    Attributes:
        away: The robots that have dropped out and are expected back, or have only just returned.
        restarts: How often a robot has come back as a new process.
        stopped: The robots that have answered an order of this task with an emergency stop.
    """

    def __init__(self, robots: Iterable[str], room: Room, link: Link, incarnation: int = 0) -> None:
        self.robots, self.link, self.now = list(robots), link, 0.0
        self._incarnation, self._counts = incarnation, dict.fromkeys(sorted(self.robots), 0)
        self._standing: dict[str, _Standing] = {}
        self._able: set[str] = set()
        self._away_until: dict[str, float] = {}
        self.away: frozenset[str] = frozenset()
        self.restarts = 0
        self.stopped: set[str] = set()
        self.graphs: dict[str, SemanticGraph] = {}
        self.heard_at: dict[str, float] = {}
        self._fusion = Fusion(room)
        self.world = self._fusion.fuse([], 0.0)

    @property
    def heartbeat(self) -> Heartbeat:
        """Tells the robots which orders stand."""
        return Heartbeat(self._incarnation, tuple(self._counts.values()))

    @property
    def able(self) -> list[str]:
        """The robots that can work."""
        return [robot for robot in self.robots if not self.trouble(robot)]

    def hear(self, graph: SemanticGraph, now: float) -> None:
        """Take in a robot's graph."""
        if self.graphs.get(graph.source, graph).incarnation != graph.incarnation:
            self.restarts += 1
        self.graphs[graph.source], self.heard_at[graph.source] = graph, now

    def update(self, now: float) -> None:
        """Fuse the latest graphs, note who has come and gone, and withdraw hopeless orders."""
        self.now = now
        self.world = self._fusion.fuse([self.graphs[name] for name in sorted(self.graphs)], now)
        troubles = {robot: self.trouble(robot) for robot in self.robots}
        self._call_roll(troubles)
        for robot, order in list(self._standing.items()):
            if troubles[robot]:
                self.cancel(robot, f"{robot}: {troubles[robot]}")
            elif (
                self.graphs[robot].intent.skill and self.graphs[robot].intent.order == order.number
            ):
                order.confirmed_at = now
            elif now - order.confirmed_at > ORDER_PATIENCE:
                self.cancel(robot, f"{robot} has not answered for {ORDER_PATIENCE:.0f} s")

    def begin(self) -> None:
        """Let the robots tell a new task's orders from the last one's."""
        self.stopped.clear()
        for robot in list(self._standing):
            self.cancel(robot)
        self._counts = {r: (n // TASK_STRIDE + 1) * TASK_STRIDE for r, n in self._counts.items()}

    def expect(self, robots: Iterable[str]) -> None:
        """Count those of the robots that cannot work now as having just dropped out."""
        missing = {robot for robot in robots if robot in self._counts and self.trouble(robot)}
        self._away_until |= dict.fromkeys(missing, self.now + OUTAGE_PATIENCE)
        self.away |= missing

    def send(self, robot: str, request: SkillRequest) -> tuple[int, Future[SkillResult]]:
        """Give a robot an order in place of its last. Returns its number and its outcome."""
        self._close(robot, SkillResult(Code.CANCELLED, "a newer goal took over"))
        self._counts[robot] += 1
        order = self._standing[robot] = _Standing(self._counts[robot], Future(), self.now)
        others = tuple(self.place(name) for name in self.graphs if name != robot)
        warrant = Order(self._incarnation, order.number, others)

        def ended(answer: Future[SkillResult]) -> None:
            if self._standing.get(robot) is order:
                if answer.result() == SkillResult(Code.STOPPED, EMERGENCY_STOP):
                    self.stopped.add(robot)
                self._close(robot, answer.result())

        request = replace(request, supervised=True, order=warrant)
        self.link.send(robot, request).add_done_callback(ended)
        return order.number, order.outcome

    def cancel(self, robot: str, reason: str = "cancelled") -> None:
        """Withdraw a robot's order. If the link loses that, the next heartbeat says it again."""
        self._close(robot, SkillResult(Code.STOPPED, reason))
        self.link.cancel(robot)

    def trouble(self, robot: str) -> str:
        """Why a robot cannot work now, or an empty string."""
        if robot not in self.graphs or self.now - self.heard_at[robot] > ROBOT_SILENCE:
            return SILENT
        return self.graphs[robot].robots[0].fault or self._fusion.refusal(robot)

    def pose(self, robot: str) -> Pose2:
        """Where a robot last said it was."""
        return self.graphs[robot].robots[0].pose

    def place(self, robot: str) -> Whereabouts:
        """The same, but for a silent robot, wherever it may have got to since."""
        if robot in self.graphs and self.trouble(robot) == SILENT:
            return whereabouts(self.graphs[robot])
        return Whereabouts(robot, self.pose(robot), 0.0)

    def working(self, robot: str) -> bool:
        """Whether a robot is running a skill."""
        return not self.trouble(robot) and bool(self.graphs[robot].intent.skill)

    def pause(self, robot: str) -> str:
        """Why a robot's skill is waiting for someone to get out of its way, if it is."""
        phase = self.graphs[robot].intent.phase if self.working(robot) else ""
        return phase if phase.startswith("paused") else ""

    def held_by(self, robot: str) -> SceneObject | None:
        """What a robot holds, with its fleet-wide id."""
        return self._fusion.held_by(robot)

    def _call_roll(self, troubles: Mapping[str, str]) -> None:
        """A robot that its owner has stopped or disarmed is not expected back."""
        able, until = (
            {robot for robot, trouble in troubles.items() if not trouble},
            self._away_until,
        )
        for robot in self._able - able:
            if troubles[robot] not in {DISARMED, EMERGENCY_STOP}:
                until[robot] = self.now + OUTAGE_PATIENCE
        for robot in (able - self._able) & until.keys():
            until[robot] = self.now + _SETTLING
        self._able = able
        self.away = frozenset(robot for robot, end in until.items() if self.now < end)

    def _close(self, robot: str, result: SkillResult) -> None:
        if order := self._standing.pop(robot, None):
            self._counts[robot] += 1
            order.outcome.set_result(result)


class Team(Roster):
    """The roster of a fleet file, whose robots have bodies and a floor to drive on.

    Attributes:
        untried: The robots that have yet to move an object in a guided task.
    """

    def __init__(self, fleet: Fleet, link: Link, incarnation: int = 0) -> None:
        super().__init__(fleet.robots, fleet.room, link, incarnation)
        self.fleet = fleet
        self.untried: set[str] = set()
        self.widest = max((c.model.base for c in fleet.robots.values()), key=lambda b: b.radius)
        self.floor = FloorGrid(fleet.room, self.widest.radius + 0.03)
        self.allocate = allocator(fleet.strategy)
        self.stations = lru_cache(128 * len(fleet.robots))(self._stations)

    def scouts(self) -> list[str]:
        """Who looks around: of the robots that can work, those with depth, if there are any."""
        able = [robot for robot in self.able if self.fleet.robots[robot].depth] or self.able
        return nearest_crew(self.fleet.room, {robot: self.pose(robot) for robot in able})

    def pose(self, robot: str) -> Pose2:
        """Where a robot last said it was, or else where it was parked."""
        return super().pose(robot) if robot in self.graphs else self.fleet.robots[robot].start.pose

    def reachable(self, item: SceneObject) -> bool:
        """Whether any robot can grasp or release the object where it is."""
        return any(self.stations(robot, item) for robot in self.fleet.robots)

    def has_way(self, robot: str, point: Vec2) -> bool:
        """Whether any floor leads from where a robot is to a point."""
        return math.isfinite(self.floor.distances([self.pose(robot)[:2], point])[0, 1])

    def gets_to(self, robot: str, item: SceneObject) -> bool:
        """Whether a robot can drive to where it can grasp or release an object."""
        return any(self.has_way(robot, s.space[:2]) for s in self.stations(robot, item).values())

    def meetings(self) -> Callable[..., Meeting]:
        """`meeting_for` a move, among the robots and objects as they are now."""
        poses, objects = {robot: self.pose(robot) for robot in self.able}, self.world.resting

        def meeting(move: Move, holder: str = "", hand: Hand | None = None) -> Meeting:
            if move.skill == "push":
                raise NoMeeting("no robot can swing it to its goal")
            if move.laden:
                raise NoMeeting("no one robot can take it and its contents all the way")
            crew = {name: at for name, at in poses.items() if move.allows(name) or name == holder}
            given = self.fleet, self.floor, crew, move.item, move.target
            return meeting_for(*given, holder=holder, hand=hand, objects=objects)

        return meeting

    def lanes(self, robot: str, move: Move) -> dict[str, Footprint]:
        """The floor that a robot needs to push an object, for each arm that can."""
        model, target = self.fleet.robots[robot].model, point(move.target.position)
        space = partial(push_space, self.fleet.room, model.base)
        found = {side: space(arm, move.item, target) for side, arm in model.arms.items()}
        return {side: lane for side, lane in found.items() if lane}

    def stands(self, robot: str, move: Move) -> tuple[Vec2, Vec2] | None:
        """About where a robot begins and ends a move, or None if it cannot make it."""
        if not move.allows(robot):
            return None
        if move.skill == "push":
            lane = next(iter(self.lanes(robot, move).values()), None)
            return (lane[:2], lane[:2]) if lane else None
        first, last = (list(self.stations(robot, o).values()) for o in (move.item, move.target))
        return (first[0].space[:2], last[0].space[:2]) if first and last else None

    def _stations(self, robot: str, item: SceneObject) -> dict[str, Station]:
        """Where a robot can stand to handle an object, for each arm that can."""
        config, room = self.fleet.robots[robot], self.fleet.room
        if overweight(item, config.limits.payload):
            return {}
        station = partial(station_for, room, config.model.base, item=item, home=config.start.at)
        found = {side: station(arm) for side, arm in config.model.arms.items()}
        return {side: at for side, at in found.items() if at}
