"""Keeping a simulation away from robots that are already running."""

import os
import time
from collections.abc import Iterable

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from piphen_ros.fleet import topics
from piphen_ros.fleet.network import ROLL_CALL
from piphen_ros.nodes import wiring
from piphen_ros.scene.errors import PiphenError


class DomainInUse(PiphenError):
    """A robot, a simulator or a brain is already at work here."""

    def __init__(self, topic: str) -> None:
        domain = int(os.environ.get("ROS_DOMAIN_ID") or 0)
        super().__init__(
            f"{topic} is already published in ROS domain {domain}, so a simulation could command "
            f"another fleet's robots; stop that fleet, or set ROS_DOMAIN_ID={(domain + 1) % 101}"
        )


def ensure_alone(node: Node, robots: Iterable[str], *, bridged: bool = False) -> None:
    """Listen for another fleet. Call it before the node joins an executor or starts the clock.

    If the fleet is `bridged`, one publisher of the clock and of each camera is ros_gz_bridge.

    Raises:
        DomainInUse: If these robots have a backend already, or a brain is running. The
            simulation's own brain may exist by now, but it says nothing before the clock starts.
    """
    sensors = [t for t in topics.BACKEND_TOPICS if t.direction is topics.Direction.FROM_BACKEND]
    ours = (topics.JOINT_STATES, topics.ODOM)
    allowed = {
        topic.of(robot): int(bridged and topic not in ours)
        for robot in robots
        for topic in (*sensors, topics.CLOCK)
    }
    heartbeats: list[bytes] = []
    listener = wiring.subscription(node, topics.HEARTBEAT, "", heartbeats.append, raw=True)
    executor, deadline = SingleThreadedExecutor(context=node.context), time.monotonic() + ROLL_CALL
    executor.add_node(node)
    try:
        while time.monotonic() < deadline:
            executor.spin_once(0.1)
            if heartbeats:
                raise DomainInUse(topics.HEARTBEAT.name)
            for name, count in allowed.items():
                if node.count_publishers(name) > count:
                    raise DomainInUse(name)
    finally:
        executor.remove_node(node)
        executor.shutdown()
        node.destroy_subscription(listener)
