"""Timing one command, service or action on the test bed."""

import os
import re
import resource
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from threading import Timer
from typing import IO, Any, NamedTuple, cast

from rclpy.action import ActionClient

from piphen_ros.bench.interfaces_cases import ROBOT, Action, Case, Command, Service
from piphen_ros.bench.testbed import Bed
from piphen_ros.bench.testbed_network import DESK
from piphen_ros.scene.errors import PiphenError

PIPHEN = sys.executable, "-P", "-m", "piphen_ros.cli.main"
_PATIENCE = 120.0
_REPEATS, _ENOUGH = 7, 1000
"""A case is repeated so many times, or until it has taken so long [ms]."""
_SHORTCUTS = "_ROS_WHEELS_BOOTSTRAP_COMPLETE", "PYTHONDONTWRITEBYTECODE"
"""A user's shell has neither. Without the first, the ROS wheels start Python twice."""


class Times(NamedTuple):
    """Of one case [ms].

    Attributes:
        first: To its first output, response or feedback.
        end: To its end. A long job or a goal is cancelled at its first output.
        processor: What a command itself used, which a busy machine changes least.
        samples: Of how many runs these are the medians.
    """

    first: float
    end: float
    processor: float = 0.0
    samples: int = 1


type _Trial = Callable[[], Times]


def measure(bed: Bed, folder: Path, case: Case, cup: str = "") -> Times:
    """A case's median times.

    Args:
        bed: Where it runs.
        folder: A command's working directory.
        case: What to time.
        cup: The id that a service's fields may need.

    Raises:
        PiphenError: If it does not do as it should.
    """
    if isinstance(case, Command):
        return _medians(lambda: _run(bed, folder, case), 1 if case.once else _REPEATS)
    fields = {key: cup if value == "{id}" else value for key, value in case.fields.items()}
    with (_goals if isinstance(case, Action) else _calls)(bed, case, fields) as trial:
        return _medians(trial, _REPEATS)


def _medians(trial: _Trial, repeats: int) -> Times:
    samples = [trial()]
    while len(samples) < repeats and sum(sample.end for sample in samples) < _ENOUGH:
        samples.append(trial())
    first, end, processor, _ = map(median, zip(*samples, strict=True))
    return Times(first, end, processor, len(samples))


def _run(bed: Bed, folder: Path, case: Command) -> Times:
    variables = {name: value for name, value in os.environ.items() if name not in _SHORTCUTS}
    variables["ROS_HOME"] = str(bed.folder / case.machine)
    variables["ROS_STATIC_PEERS"] = DESK * (case.machine == ROBOT)  # For the simulated servos.
    output, began, used = "", _now(), _processor_time()
    with subprocess.Popen(
        [*bed.network.entry(case.machine), *PIPHEN, *shlex.split(case.line)],
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        (limit := Timer(_PATIENCE, process.kill)).start()
        try:
            for output in (lines := cast(IO[str], process.stdout)):
                if re.search(case.until, output):
                    break
            first = _now() - began
            if case.status is None:
                process.terminate()
            output += lines.read()
            process.wait()
        finally:
            limit.cancel()
            process.kill()
    if process.returncode != (130 if case.status is None else case.status):
        raise PiphenError(f"status {process.returncode}: {output.strip()[-300:]}")
    return Times(first, _now() - began, _processor_time() - used)


@contextmanager
def _calls(bed: Bed, case: Service, fields: dict[str, Any]) -> Iterator[_Trial]:
    client = bed.client.node.create_client(case.kind, case.name.format(robot=ROBOT))

    def trial() -> Times:
        began = _now()
        answer = client.call_async(case.kind.Request(**fields))
        taken = _await(bed, answer.done) - began
        if not getattr(answer.result(), "success", True):
            raise PiphenError(f"{answer.result()!r:.300}")
        return Times(taken, taken)

    try:
        _acquaint(bed, client.service_is_ready)
        yield trial
    finally:
        bed.client.node.destroy_client(client)


@contextmanager
def _goals(bed: Bed, case: Service, fields: dict[str, Any]) -> Iterator[_Trial]:
    client = ActionClient(bed.client.node, case.kind, case.name.format(robot=ROBOT))

    def trial() -> Times:
        feedback, began = list[Any](), _now()
        accepted = client.send_goal_async(case.kind.Goal(**fields), feedback.append)
        first = _await(bed, lambda: feedback and accepted.done()) - began
        result = accepted.result().get_result_async()
        accepted.result().cancel_goal_async()
        return Times(first, _await(bed, result.done) - began)

    try:
        _acquaint(bed, client.server_is_ready)
        yield trial
    finally:
        client.destroy()


def _acquaint(bed: Bed, ready: Callable[[], object]) -> None:
    """Wait for a server, and give it the time to find its client in turn."""
    _await(bed, ready)
    bed.client.wait(lambda: False, 0.2)


def _await(bed: Bed, condition: Callable[[], object]) -> float:
    """When a condition came true [ms]."""
    if not bed.client.wait(condition, 10.0):
        raise PiphenError("no answer in 10 s")
    return _now()


def _now() -> float:
    return 1e3 * time.perf_counter()


def _processor_time() -> float:
    """Of the children that have ended [ms]."""
    return 1e3 * sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
