"""What every node's process shares: parameters, the clock, spinning and an orderly end."""

import ctypes
import gc
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import cast

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.experimental import EventsExecutor
from rclpy.node import Node

from piphen_ros.fleet.config import Fleet
from piphen_ros.nodes import guest
from piphen_ros.nodes.children import REFUSED, follow_parent
from piphen_ros.scene.errors import PiphenError

_FAREWELL = 0.1
"""A closed node spins on for this long, so that its last messages and results go out [s]."""
_EXIT_PATIENCE = 15
_MALLOC = {-3: 4 << 20, -1: 32 << 20}
"""glibc's M_MMAP_THRESHOLD and M_TRIM_THRESHOLD [bytes]. With its own, an image's memory goes back
to the kernel after each frame, and returns one page fault at a time."""


def declare[T: (str, float, bool)](
    node: Node, name: str, default: T, description: str, *, fixed: bool = True
) -> T:
    """Declare a parameter and return its value. A fixed one is read only here, at the start."""
    descriptor = ParameterDescriptor(description=description, read_only=fixed)
    try:
        return cast(T, node.declare_parameter(name, default, descriptor).value)
    except InvalidParameterTypeException as error:
        kind = type(default).__name__
        raise PiphenError(f"parameter {name}: give a {kind}, such as {default!r}") from error


def declare_fleet(node: Node) -> Fleet:
    """Declare the `fleet` parameter, and read the file that it names."""
    if path := declare(node, "fleet", "", "Path of the fleet file"):
        return Fleet.load(Path(path))
    raise PiphenError("parameter fleet: missing; add --ros-args -p fleet:=FLEET.yaml")


def robot_of(node: Node) -> str:
    """The robot that a node belongs to, which its namespace names."""
    if name := str(node.get_namespace()).strip("/"):
        return name
    raise PiphenError("name the robot by the node's namespace; add --ros-args -r __ns:=/ROBOT")


def now(node: Node) -> float:
    """The time on a node's own clock [s]."""
    whole, nanoseconds = node.get_clock().now().seconds_nanoseconds()
    return float(whole + nanoseconds / 1e9)


def run(create: Callable[[], Node]) -> int:
    """Spin a node until a signal ends it, and return the exit status.

    However it ends, the node's `close()` is called while it can still publish.
    """
    signals = _catch_signals()
    follow_parent()
    for option, size in _MALLOC.items():
        ctypes.CDLL(None).mallopt(option, size)
    try:
        guest.start()
        _spin(create(), until=lambda: bool(signals))
    except PiphenError as error:
        print(error, file=sys.stderr)
        return REFUSED
    finally:
        rclpy.try_shutdown()
    return 0


def _spin(node: Node, until: Callable[[], bool]) -> None:
    executor = EventsExecutor()  # The cheapest for each message, but its spin() is broken.
    executor.add_node(node)
    gc.collect()
    gc.freeze()  # A full collection over the loaded libraries would hold a node up for 0.1 s.
    try:
        while not until():
            executor.spin_once(0.1)
    finally:
        node.close()
    deadline = time.monotonic() + _FAREWELL
    while time.monotonic() < deadline:
        executor.spin_once(0.01)
    executor.shutdown()
    node.destroy_node()


def _catch_signals() -> list[int]:
    """Collect the signals that ask us to end. A repeated one cannot cut the shutdown short."""
    caught: list[int] = []

    def note(number: int, _: object) -> None:
        caught.append(number)
        for ending in endings:
            signal.signal(ending, signal.SIG_IGN)
        signal.alarm(_EXIT_PATIENCE)  # Nothing catches this, so a stuck shutdown still ends.

    endings = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    for ending in endings:
        signal.signal(ending, note)
    return caught
