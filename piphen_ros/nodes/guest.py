"""A short-lived node. It imports little, so that a command which needs no more starts quickly."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Self

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from piphen_ros.fleet import network
from piphen_ros.scene.errors import PiphenError

_NO_TYPE_SERVICE = Parameter("start_type_description_service", value=False)
"""Nobody asks a guest for its types, and that service would make a stop wait for NumPy."""
_NO_LOG_FILE = ["--ros-args", "--disable-external-lib-logs"]
"""Each command would leave an empty one, and a stop would fail on a disk that is full."""
_LAST_DOMAIN = 232
_EAGER_POLL, _POLL = 0.005, 0.1
"""Discovery by itself ends no wait, so a wait looks up this often: at first, and later on [s]."""


def start(context: rclpy.Context | None = None, arguments: list[str] | None = None) -> None:
    """Start ROS, with the process's own arguments by default, and leave the signals alone."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not (domain.strip().isdecimal() and int(domain) <= _LAST_DOMAIN):
        raise PiphenError(f"ROS_DOMAIN_ID is {domain!r}; set it to a number from 0 to 101")
    try:
        rclpy.init(args=arguments, context=context, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        remedy = "check its arguments, ROS_HOME and RMW_IMPLEMENTATION"
        raise PiphenError(f"ROS did not start: {error}; {remedy}") from error


class Guest:
    """A node with a ROS context of its own. It spins only while a method waits. Close it.

    Args:
        environment: ROS variables that apply to this node alone.

    Attributes:
        node: For further publishers, subscriptions and clients.
        watch: Called throughout every wait, which it may end by raising.
    """

    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        self._context = rclpy.Context()
        with _variables({**network.profile(), **(environment or {})}):
            start(self._context, _NO_LOG_FILE)
            self.node = rclpy.create_node(
                f"_piphen_{os.getpid()}",
                context=self._context,
                start_parameter_services=False,
                enable_rosout=False,
                parameter_overrides=[_NO_TYPE_SERVICE],
            )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._acquainted = time.monotonic() + network.ROLL_CALL
        self.watch: Callable[[], None] = lambda: None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        """Spin until the condition holds, and say whether it did in time."""
        deadline = time.monotonic() + seconds
        self._executor.add_node(self.node)
        try:
            while not condition():
                if (now := time.monotonic()) > deadline:
                    return False
                self.watch()
                self._executor.spin_once(_EAGER_POLL if now < self._acquainted else _POLL)
            return True
        finally:
            self._executor.remove_node(self.node)


@contextmanager
def _variables(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
