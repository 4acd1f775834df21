"""Publishers and subscriptions from the topic table, and the health of what comes in."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from piphen_ros.fleet.topics import Qos, Topic
from piphen_ros.nodes.convert.schemas import message_class
from piphen_ros.scene.errors import BadMessage

DIAGNOSTICS_PERIOD = 1.0
_DEPTH = {Qos.STREAM: 50, Qos.RECENT: 10, Qos.NEWEST: 1, Qos.RELIABLE: 10, Qos.LATCHED: 1}
_LOG_EVERY = 5
"""A topic's refusals are logged at most once in this many diagnostics periods."""


def publisher(node: Node, topic: Topic, robot: str = "") -> Publisher:
    """A publisher. All offer reliability, so that any viewer's settings match."""
    return node.create_publisher(message_class(topic.type), topic.of(robot), _profile(topic.qos))


def subscription(
    node: Node, topic: Topic, robot: str, callback: Callable[[Any], object], *, raw: bool = False
) -> Subscription:
    """A subscription. Those to streams are best effort, so that any driver's settings match."""
    profile = _profile(topic.qos)
    if topic.qos in {Qos.STREAM, Qos.RECENT, Qos.NEWEST}:
        profile.reliability = ReliabilityPolicy.BEST_EFFORT
    kind = message_class(topic.type)
    return node.create_subscription(kind, topic.of(robot), callback, profile, raw=raw)


def watched(output: Publisher) -> bool:
    """Whether anyone subscribes. What only viewers need is not computed otherwise."""
    return bool(output.get_subscription_count())


def status(name: str, fault: str, warning: str, values: Mapping[str, object]) -> DiagnosticStatus:
    """One line of diagnostics: an error if there is a fault, or else a warning if there is one."""
    level = DiagnosticStatus.WARN if warning else DiagnosticStatus.OK
    return DiagnosticStatus(
        name=name,
        hardware_id=name.partition(":")[0],
        level=DiagnosticStatus.ERROR if fault else level,
        message=fault or warning or "ok",
        values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
    )


def diagnostics(stamp: float, *statuses: DiagnosticStatus) -> DiagnosticArray:
    """A diagnostics message."""
    from piphen_ros.nodes.convert.basics import set_time  # `piphen stop` must not wait for NumPy.

    message = DiagnosticArray(status=list(statuses))
    set_time(message.header.stamp, stamp)
    return message


class Inbox:
    """A node's edge: a bad message is dropped, logged and reported, and so is silence."""

    def __init__(self, node: Node) -> None:
        self._node, self._reports = node, 0
        self._heard: dict[str, int] = {}
        self._logged: dict[str, int] = {}
        self._recent: dict[str, str] = {}
        self._refused: Counter[str] = Counter()

    def listen(
        self,
        topic: Topic,
        robot: str,
        take: Callable[[Any], object],
        *,
        steady: bool = True,
        raw: bool = False,
    ) -> None:
        """Pass messages to `take`, which may raise BadMessage. A steady topic must not pause."""
        name = topic.of(robot)

        def receive(message: Any) -> None:
            if steady:
                self._heard[name] = self._reports
            try:
                take(message)
            except BadMessage as error:
                self._refuse(name, error)

        if steady:
            self._heard[name] = 0
        subscription(self._node, topic, robot, receive, raw=raw)

    def report(self, name: str) -> DiagnosticStatus:
        """Name the silent topics and the latest refusals. Call it every DIAGNOSTICS_PERIOD."""
        silent = [topic for topic, heard in self._heard.items() if self._reports - heard > 1]
        recent, self._recent = self._recent, {}
        self._reports += 1
        counts = {f"refused on {topic}": count for topic, count in self._refused.items()}
        fault = f"silent: {', '.join(silent)}" if silent else ""
        return status(name, fault, "; ".join(recent.values()), counts | recent)

    def _refuse(self, topic: str, error: BadMessage) -> None:
        self._refused[topic] += 1
        self._recent[topic] = f"refused a message on {topic}: {error}"
        if self._reports - self._logged.get(topic, -_LOG_EVERY) >= _LOG_EVERY:
            self._logged[topic] = self._reports
            self._node.get_logger().warning(self._recent[topic])


def _profile(qos: Qos) -> QoSProfile:
    profile = QoSProfile(depth=_DEPTH[qos])
    if qos is Qos.LATCHED:
        profile.durability = DurabilityPolicy.TRANSIENT_LOCAL
    return profile
