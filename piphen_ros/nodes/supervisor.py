"""Running a fleet's processes without the launch system, which the ROS wheels lack."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.processes import LEARNER, LOCAL_ONLY, RECORDER, SIM, Process
from piphen_ros.nodes.children import REFUSED, Child, stop
from piphen_ros.nodes.client import Client
from piphen_ros.nodes.isolation import ensure_alone
from piphen_ros.scene.errors import PiphenError

_WITHOUT = {RECORDER: "unrecorded", LEARNER: "without learning"}


class ProcessDied(PiphenError):
    """One of the fleet's processes ended by itself."""


@contextmanager
def started(
    fleet: Fleet, processes: Sequence[Process], logs: Path | None = None
) -> Iterator[list[Child]]:
    """Start processes, and stop them afterwards. Their output goes to files in `logs`, if given.

    Raises:
        DomainInUse: If a simulator is among them, and another fleet is running.
    """
    if any(process.name == SIM for process in processes):
        # The simulator checks too, but meanwhile our nodes would follow another one's clock.
        with Client(LOCAL_ONLY) as client:
            bridged = fleet.backend == "gazebo" and fleet.gazebo.ros_gz_bridge
            ensure_alone(client.node, fleet.robots, bridged=bridged)
    children: list[Child] = []
    try:
        children.extend(Child(p, logs and logs / f"{p.name}.{p.executable}.log") for p in processes)
        yield children
    finally:
        stop(children)


def require_all(children: Sequence[Child]) -> None:
    """Raise ProcessDied, with their last words, if any of the processes has ended."""
    if dead := [child.obituary() for child in children if child.status is not None]:
        raise ProcessDied("\n".join(dead))


def keep_running(children: Sequence[Child], warn: Callable[[str], None]) -> None:
    """Watch over processes until interrupted. The fleet carries on without one that crashes.

    A robot's other processes end with it, unless it is the recorder or the learner. They hold the
    robot's ports and names, so they would keep it from being started again.

    Raises:
        ProcessDied: If one refuses its configuration, the simulator ends, or none is left.
    """
    from piphen_ros.control.guard import STALE_BODY  # Slow to load, so only once they have started.

    living = list(children)
    while True:
        dead = next((child for child in living if child.status is not None), None)
        if dead is None:
            time.sleep(0.2)
            continue
        name, spare = dead.process.name, _WITHOUT.get(dead.process.executable)
        ending = [dead] if spare else [child for child in living if child.process.name == name]
        living = [child for child in living if child not in ending]
        if dead.status == REFUSED or name == SIM or not living:
            raise ProcessDied(dead.obituary())
        time.sleep(2 * STALE_BODY)  # A cerebellum that has missed its driver keeps its place.
        stop(ending)
        sequel = f"{name} carries on {spare}" if spare else f"restart it with `--only {name}`"
        warn(f"{dead.obituary()}; {sequel}")
