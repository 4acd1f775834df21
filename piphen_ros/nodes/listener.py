"""Listening to a fleet's diagnostics: a few kilobytes a second, and never an image or a graph."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from diagnostic_msgs.msg import DiagnosticArray

from piphen import msg
from piphen_ros.commissioning.hearing import Hearing, Level, Report, Voice
from piphen_ros.fleet import topics
from piphen_ros.nodes import wiring
from piphen_ros.nodes.client import Client
from piphen_ros.nodes.convert.basics import decode_time
from piphen_ros.nodes.convert.body import decode_health
from piphen_ros.scene.errors import BadMessage
from piphen_ros.scene.graph import BRAIN
from piphen_ros.scene.signals import ServoHealth

FIRST_HEARING = 4.5
"""Discovery takes up to about 3 s, and each node then reports once a second [s]."""
_TURN, _GLANCE = 1.1 * wiring.DIAGNOSTICS_PERIOD, 0.03
"""A node that has been found has reported after so long, which is checked this often [s]."""
_MEMORY = 4.0
"""What has not been repeated for this long is forgotten [s]."""
_ROBOT_TOPIC = re.compile(rf"/(\w+)/({topics.SIGHTING.name}|{topics.SERVO_STATES.name})")


class Listener:
    """Follows the brain, the robots that are expected, and any others that turn up.

    All of its subscriptions are best effort, so a bad link to it costs a robot nothing.
    """

    def __init__(self, client: Client, expected: Iterable[str] = ()) -> None:
        self._client = client
        self._robots: list[str] = []
        self._reports: defaultdict[str, dict[str, tuple[float, Report]]] = defaultdict(dict)
        self._health: dict[str, tuple[float, ServoHealth]] = {}
        self._leads: dict[str, float] = {}
        self._named = list(expected)
        self._subscribe(topics.FLEET_DIAGNOSTICS, BRAIN)

    def listen(self, seconds: float) -> Hearing:
        """Listen for a while, and return all that is still fresh."""
        self._meet()
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._client.wait(lambda: False, min(left, 0.5))
            self._meet()
        return Hearing({name: self._voice(name) for name in self._robots}, self._voice(BRAIN))

    def survey(self, seconds: float) -> Hearing:
        """Like `listen`, but only until the brain, its robots and all nodes in sight are heard."""
        deadline, count, turn = time.monotonic() + seconds, 0, math.inf
        while (now := time.monotonic()) < deadline:
            names = map(topics.DIAGNOSTICS.of, self._robots)
            if count != (count := sum(map(self._client.node.count_publishers, names))):
                turn = now + _TURN
            hearing = self.listen(_GLANCE)
            heard = ({"control", "camera"} <= v.reports.keys() for v in hearing.robots.values())
            if now > turn and hearing.brain.reports and all(heard):
                break
        return self.listen(0)

    def _meet(self) -> None:
        names = (name for name, _ in self._client.node.get_topic_names_and_types())
        present = [found[1] for name in names if (found := _ROBOT_TOPIC.fullmatch(name))]
        for robot in *self._named, *present:
            if robot not in self._robots:
                self._robots.append(robot)
                self._subscribe(topics.DIAGNOSTICS, robot)
                take = partial(self._on_health, robot)
                wiring.subscription(self._client.node, topics.SERVO_STATES, robot, take)

    def _subscribe(self, topic: topics.Topic, source: str) -> None:
        take = partial(self._on_diagnostics, source)
        wiring.subscription(self._client.node, replace(topic, qos=topics.Qos.RECENT), source, take)

    def _on_diagnostics(self, source: str, message: DiagnosticArray) -> None:
        for status in message.status:
            owner, _, subject = status.name.partition(": ")
            if owner == source:
                level = Level(min(ord(status.level), Level.FAULT))
                report = Report(level, status.message, {v.key: v.value for v in status.values})
                self._reports[source][subject] = time.monotonic(), report
                self._leads[source] = decode_time(message.header.stamp) - time.time()
            elif subject == "health" and owner.isascii() and owner.isidentifier():
                self._named += [] if owner in self._named else [owner]  # The brain expects it.

    def _on_health(self, robot: str, message: msg.ServoStates) -> None:
        with suppress(BadMessage):  # The robot's own diagnostics name the field.
            self._health[robot] = time.monotonic(), decode_health(message)

    def _voice(self, source: str) -> Voice:
        since = time.monotonic() - _MEMORY
        reports = {key: report for key, (at, report) in self._reports[source].items() if at > since}
        at, health = self._health.get(source, (since, ServoHealth()))
        return Voice(reports, health if at > since else ServoHealth(), self._leads.get(source, 0.0))
