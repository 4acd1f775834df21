"""A fleet's eyes, cerebella and brain in one process, on a clock that the caller advances."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Self

from piphen_ros.brain.brain import Brain
from piphen_ros.brain.briefing import briefing
from piphen_ros.brain.progress import TaskResult
from piphen_ros.cerebellum.cerebellum import Cerebellum
from piphen_ros.fleet.config import Fleet
from piphen_ros.microbrains.host import Host
from piphen_ros.perception.eye import Eye
from piphen_ros.perception.recognition import Recogniser, make_namer
from piphen_ros.perception.warm_up import warm_up
from piphen_ros.planning.task import Task
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.graph import BRAIN, GRAPH_PERIOD, SemanticGraph
from piphen_ros.scene.signals import (
    CONTROL_PERIOD,
    Command,
    Frame,
    JointReading,
    Odometry,
    ServoHealth,
    Sighting,
)
from piphen_ros.scene.skills import SkillRequest, SkillResult
from piphen_ros.sharing.channel import Channel

type Tap = Callable[[float, str, Any], None]
"""Is shown each input and output, with the time [s] and whose it is: a robot's or the brain's."""
_LOG = logging.getLogger(__name__)
PERCEPTION_DELAY = 0.04
"""Sightings reach control this long after their frames, as they would across processes [s]."""
NAMING_DELAY = 1.0


class Crew:
    """The nodes' own objects, which give the same outputs for the same inputs.

    It is also the brain's `Link`, and a context manager. Its commands go only to its caller.

    Args:
        fleet: The fleet.
        names: Which of its robots run here.
        tap: For recording.

    Attributes:
        robots: Each robot's cerebellum, by name.
        eyes: Each robot's perception. A benchmark may swap one for an oracle.
        channels: Each robot's updates pass through its own, as they would over the network.
    """

    def __init__(self, fleet: Fleet, names: Iterable[str], tap: Tap | None = None) -> None:
        self.host = Host(fleet)
        self.robots = {name: Cerebellum(fleet, name, self._ask) for name in names}
        self.brain = Brain(fleet, self)
        self.channels = {name: Channel(fleet, name) for name in fleet.robots}
        self._task: Task | None = None
        self._tap: Tap = tap or (lambda *_: None)
        self._now = 0.0
        self._background = ThreadPoolExecutor(1, "naming")
        self._naming: deque[tuple[float, Future[Any], Future[Any]]] = deque()
        namer = self.think(partial(make_namer, fleet.naming))
        self.eyes = {n: Eye(fleet, n, Recogniser(namer, self._later)) for n in self.robots}
        if error := namer.exception():
            _LOG.warning("%s; names come from shapes alone", error)
        warm_up()
        self._in_flight: deque[tuple[str, Sighting]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._background.shutdown(cancel_futures=True)

    def sense(self, now: float, name: str, reading: ServoHealth | JointReading | Odometry) -> None:
        """Give a robot what its driver reports."""
        self._tap(now, name, reading)
        if isinstance(reading, ServoHealth):
            self.robots[name].mind(reading)
            return
        for part in self.eyes[name], self.robots[name]:
            if isinstance(reading, JointReading):
                part.feel(reading)
            else:
                part.roll(reading)

    def sight(self, now: float, name: str, sighting: Sighting) -> None:
        """Put a sighting on its way to a robot's control."""
        self._tap(now, name, sighting)
        self._in_flight.append((name, sighting))

    def hear(self, now: float, graph: SemanticGraph) -> None:
        """Pass a robot's graph through its channel, and the copy to the brain and its teammates."""
        self._tap(now, graph.source, graph)
        channel = self.channels[graph.source]
        channel.carry(graph, now)
        if (copy := channel.receiver.graph(now)) is None:
            return
        self.brain.hear(copy, channel.receiver.whole_at)
        for name, cerebellum in self.robots.items():
            self.eyes[name].hear(copy)
            if name != graph.source:
                cerebellum.hear(copy, now)
                self.channels[name].sender.hear(copy)

    def advance(self, now: float, frames: Mapping[str, Frame]) -> dict[str, Command]:
        """Look at the new frames, and take each robot's control step. Call it at every period."""
        self._now = now
        while self._naming and self._naming[0][0] <= now:
            _, work, outcome = self._naming.popleft()
            if error := work.exception():
                outcome.set_exception(error)
            else:
                outcome.set_result(work.result())
        for name, frame in frames.items():
            self._tap(now, name, frame)
            if sighting := self.eyes[name].see(frame):
                self.sight(now, name, sighting)
        while self._in_flight and self._in_flight[0][1].stamp + PERCEPTION_DELAY <= now + 1e-6:
            self._deliver(*self._in_flight.popleft())
        commands = {name: cerebellum.step(now) for name, cerebellum in self.robots.items()}
        for name, command in commands.items():
            self._tap(now, name, command)
        if round(now / CONTROL_PERIOD) % round(GRAPH_PERIOD / CONTROL_PERIOD) == 0:
            self._exchange(now)
        return commands

    def begin(self, task: Task) -> Future[TaskResult]:
        """Have the brain start a task."""
        self._task = task
        return self._followed(BRAIN, task, self.brain.run(task))

    def send(self, robot: str, request: SkillRequest) -> Future[SkillResult]:
        """Start a skill on a robot."""
        self._tap(self._now, robot, self.robots[robot].robot.limits)
        return self._followed(robot, request, self.robots[robot].run(request))

    def cancel(self, robot: str) -> None:
        """Stop a robot's skill."""
        if robot in self.robots:
            self.robots[robot].cancel()

    @staticmethod
    def think[T](job: Callable[[], T]) -> Future[T]:
        """Run a job at once: time stands still meanwhile."""
        outcome: Future[T] = Future()
        try:
            outcome.set_result(job())
        except PiphenError as error:
            outcome.set_exception(error)
        return outcome

    def _followed[T](self, name: str, goal: object, outcome: Future[T]) -> Future[T]:
        self._tap(self._now, name, goal)
        outcome.add_done_callback(lambda _: self._tap(self._now, name, outcome.result()))
        return outcome

    def _later[T](self, job: Callable[[], T]) -> Future[T]:
        """Run a job on a second core. Its result appears at a fixed time all the same."""
        outcome: Future[T] = Future()
        self._naming.append((self._now + NAMING_DELAY, self._background.submit(job), outcome))
        return outcome

    def _ask(self, name: str, request: str, deadline: float = 0.0) -> Future[str]:
        """A call takes no simulated time, so it meets any deadline."""
        return self.think(partial(self.host.call, name, request))

    def _deliver(self, name: str, sighting: Sighting) -> None:
        cerebellum = self.robots[name]
        before = cerebellum.robot.outlook
        cerebellum.see(sighting)
        if cerebellum.robot.outlook is not before:
            self._tap(self._now, name, cerebellum.robot.outlook)

    def _exchange(self, now: float) -> None:
        for graph in [cerebellum.graph() for cerebellum in self.robots.values()]:
            self.hear(now, graph)
        self._tap(now, BRAIN, self.brain.step(now))
        task = briefing(self._task, self.brain.progress)
        for name, cerebellum in self.robots.items():
            cerebellum.hear_brain(now, self.brain.heartbeat)
            self.channels[name].sender.brief(task)
