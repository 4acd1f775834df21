"""Stopping every robot in reach. It imports little, because every import delays the stop."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from piphen_ros.cerebellum.latch import label, neighbours
from piphen_ros.fleet.network import ROLL_CALL
from piphen_ros.scene.errors import PiphenError

PATIENCE = 10.0
"""How long a robot that has not confirmed is tried [s]."""
_REPEAT, _HEAD_START = 0.1, 0.1
"""How often the stop is sent; and how long ROS waits for the robots on this machine [s]."""
_ANSWERS = 256
"""All robots confirm at once, and a shorter queue would lose the same ones every time."""


@dataclass
class Roll:
    """Who answered a stop.

    Attributes:
        confirmed: The labels of the robots that have stopped.
        missing: Those that were expected or seen, and did not confirm.
        trouble: Why the fleet file or the network could not be used, or an empty string.
    """

    confirmed: set[str] = field(default_factory=set)
    missing: list[str] = field(default_factory=list)
    trouble: str = ""


def stop_all(fleets: Sequence[Path], confirm: Callable[[str], None]) -> Roll:
    """Stop the robots on this machine through their files, and then all on the ROS domain.

    Args:
        fleets: Fleet files, whose robots must confirm. The stop goes out while they are read.
        confirm: Is told the label of each robot that has stopped, once.
    """
    here, roll = neighbours(), Roll()

    def note(robot: str) -> None:
        if robot not in roll.confirmed:
            roll.confirmed.add(robot)
            confirm(robot)

    def stop_here() -> set[str]:
        for robot in [robot.label for robot in here if robot.stop()]:
            note(robot)
        return {robot.label for robot in here} - roll.confirmed

    began = time.monotonic()
    while (missing := stop_here()) and time.monotonic() < began + _HEAD_START:
        time.sleep(0.005)
    try:
        from concurrent.futures import ThreadPoolExecutor

        with _broadcast(note) as call_out, ThreadPoolExecutor(1) as reader:
            began, seen = time.monotonic(), call_out()
            expected = reader.submit(_labels, fleets)
            while (waited := time.monotonic() - began) < PATIENCE:
                seen |= call_out()
                due = expected.result() if expected.done() and not expected.exception() else set()
                missing = (due | stop_here()) - roll.confirmed
                missing |= seen - {robot.partition(" ")[0] for robot in missing | roll.confirmed}
                if waited > ROLL_CALL and roll.confirmed and expected.done() and not missing:
                    break
            missing |= expected.result() - roll.confirmed
    except (PiphenError, ImportError, RuntimeError) as error:  # RuntimeError is rclpy's.
        roll.trouble = str(error)
    roll.missing = sorted(missing)
    return roll


def _labels(paths: Sequence[Path]) -> set[str]:
    if not paths:
        return set()
    from piphen_ros.fleet.config import Fleet

    fleets = map(Fleet.load, paths)
    return {label(name, simulated=not fleet.physical) for fleet in fleets for name in fleet.robots}


def robots_seen(node: Any) -> list[str]:
    """The names of the robots whose cerebellum a node has discovered, once for each."""
    nodes = node.get_node_names_and_namespaces()
    return sorted(space.strip("/") for name, space in nodes if name == "cerebellum")


@contextmanager
def _broadcast(note: Callable[[str], None]) -> Iterator[Callable[[], set[str]]]:
    """Yields a function that sends the stop once more, listens, and names the robots in sight."""
    from std_msgs.msg import Bool, String

    from piphen_ros.fleet import topics
    from piphen_ros.nodes import wiring
    from piphen_ros.nodes.guest import Guest

    def call_out() -> set[str]:
        """A robot that has just been found does not wait for the next repeat."""
        audience = estop.get_subscription_count()
        estop.publish(Bool(data=True))
        guest.wait(lambda: estop.get_subscription_count() > audience, _REPEAT)
        return set(robots_seen(guest.node))

    with Guest() as guest:
        estop = wiring.publisher(guest.node, topics.ESTOP)
        guest.node.create_subscription(
            String, topics.STOPPED.name, lambda m: note(m.data), _ANSWERS
        )
        yield call_out
