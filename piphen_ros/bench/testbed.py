"""A fleet's real processes on one computer, each machine in a network namespace of its own.

It needs no root, changes nothing of the computer's network, and vanishes with its process::

    def measure(fleet: Fleet, task: Task) -> int:
        with Bed(fleet) as bed:
            bed.start_fleet(bed.simulated(task))
            before = bed.network.traffic()["robot1"]
            bed.run_task(task)
            return (bed.network.traffic()["robot1"] - before).sent

    sent = inside(measure, fleet, task)
"""

import os
import pickle
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Self, cast

from std_srvs.srv import Trigger

from piphen import msg
from piphen_ros.bench.testbed_network import DESK, INSIDE, Network
from piphen_ros.bench.testbed_program import Program
from piphen_ros.brain.progress import Progress
from piphen_ros.cerebellum.cerebellum import Cerebellum
from piphen_ros.fleet import network, topics
from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.processes import (
    LOCAL_ONLY,
    SIM,
    SINGLE_THREADED,
    Parameters,
    Process,
    processes,
)
from piphen_ros.nodes import wiring
from piphen_ros.nodes.children import Child, follow_parent, stop
from piphen_ros.nodes.client import Client
from piphen_ros.nodes.supervisor import require_all
from piphen_ros.perception.warm_up import prepare_machine
from piphen_ros.planning.task import Task
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.graph import BRAIN
from piphen_ros.simulation.report import Report

START_PATIENCE = 300.0
_TOOLS = {"unshare": "util-linux", "ip": "iproute2", "tc": "iproute2", "nft": "nftables"}
_PRIVATE = ("unshare", "--map-root-user", "--net", "--mount")
_SUBNET = LOCAL_ONLY | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
_RECEIVE_LIMIT, _IMAGE_ROOM = Path("/proc/sys/net/core/rmem_max"), 4 << 20


class NoTestBed(PiphenError):
    """This computer lacks something that the test bed needs."""


def require_tools() -> None:
    """Raise NoTestBed, with the remedy, unless this computer can make private networks."""
    for tool, package in _TOOLS.items():
        if not shutil.which(tool, path=_path()):
            raise NoTestBed(f"the test bed needs `{tool}`; install the package {package}")
    trial = [*_PRIVATE, "mount", "-t", "tmpfs", "tmpfs", "/run"]
    done = subprocess.run(trial, capture_output=True, text=True, timeout=30, check=False)
    if done.returncode:
        raise NoTestBed(
            f"the test bed needs user namespaces ({done.stderr.strip()}); run it outside a "
            "container, and on Ubuntu set `sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
        )


def inside[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a function in a new process with a private network, where it may build one `Bed`.

    The call and its result are pickled through a private folder, so the function must be
    importable. Its output joins ours, and however this call ends, its processes end with it.

    Raises:
        NoTestBed: If a tool is missing, or namespaces are forbidden.
        PiphenError: If the function raises one, with the same words, or crashes.
    """
    require_tools()
    with TemporaryDirectory(prefix="piphen-") as temporary:
        call = Path(temporary, "call")
        call.write_bytes(pickle.dumps(partial(function, *args, **kwargs)))
        variables = {INSIDE: str(call), "TMPDIR": temporary, "PATH": _path()}
        variables |= {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUNBUFFERED": "1"}
        variables |= _SUBNET | SINGLE_THREADED | network.profile()
        child = Child(Program("the test bed", "testbed", "/", {}, variables, __name__, _PRIVATE))
        try:
            while child.status is None:
                time.sleep(0.1)
        finally:
            stop([child])
        if child.status:
            raise PiphenError(child.obituary())
        trouble, result = pickle.loads(call.read_bytes())  # noqa: S301
    if trouble:
        raise PiphenError(trouble)
    return cast(T, result)


class Bed:
    """One machine for each robot and one for the brain. Make it `inside`, and close it.

    The caller and the simulator are on the desk, whose cables are never counted, limited or cut.
    So `client` hears any robot's topics without changing what the shared link carries.

    Args:
        fleet: The fleet.
        rate: Of the shared link [Mbit/s].
        spare: The names of further machines.
        logs: A folder for the processes' output, if it should outlast the bed.

    Attributes:
        network: The shared link's rate, loss, partitions and byte counts.
        fleet_file: What the nodes read.
        children: The processes that should be running, by machine and executable.
    """

    def __init__(
        self,
        fleet: Fleet,
        rate: float = 100.0,
        *,
        spare: Sequence[str] = (),
        logs: Path | None = None,
    ) -> None:
        self.fleet, self.folder = fleet, Path(mkdtemp())
        self._machines = (*fleet.robots, BRAIN, *spare)
        self.network = Network(self._machines, rate)
        self.fleet_file, self._logs = self.folder / "fleet.yaml", logs or self.folder
        self.fleet_file.write_text(fleet.model_dump_json(), encoding="utf-8")
        self.children: dict[tuple[str, str], Child] = {}
        self._known: dict[tuple[str, str], Program] = {}
        self._starts = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "client" in vars(self):
            self.client.__exit__()
        stop(self.children.values())

    @cached_property
    def client(self) -> Client:
        """A node on the desk. Its waits raise ProcessDied if a process ends by itself."""
        client = Client()
        client.watch = self.require_all
        return client

    def require_all(self) -> None:
        """Raise ProcessDied, with its last words, if a process has ended by itself."""
        require_all(list(self.children.values()))

    def start(self, process: Process, machine: str = "") -> Child:
        """Start a process, on the machine of its name unless told another.

        The simulator runs on the desk, and whatever else has no machine runs on the brain's.
        """
        machine = machine or (process.name if process.name in {*self._machines, SIM} else BRAIN)
        variables = {**process.environment, "ROS_HOME": str(self.folder / machine)}
        if machine != SIM:
            # Nothing real can be reached from here, so a simulated fleet may use the link. The
            # simulator announces itself on localhost alone, and is found as a static peer.
            variables |= network.node_profile(variables)
            peers = [DESK, *filter(None, [variables.get("ROS_STATIC_PEERS")])]
            variables |= _SUBNET | {"ROS_STATIC_PEERS": ";".join(peers)}
        entry = () if machine == SIM else self.network.entry(machine)
        program = replace(Program(**vars(process)), environment=variables, entry=entry)
        # One machine may run several robots' nodes.
        guest = process.name in self.fleet.robots and process.name != machine
        taken = guest and (machine, process.executable) in self._known
        key = machine, f"{process.name}.{process.executable}" if taken else process.executable
        self._known[key] = program
        return self.restart(*key)

    def kill(self, machine: str, executable: str) -> None:
        """End a process with SIGKILL."""
        self.children.pop((machine, executable)).kill()

    def restart(self, machine: str, executable: str) -> Child:
        """Start a process again, with its machine's files as it left them."""
        if (machine, executable) in self.children:
            self.kill(machine, executable)
        self._starts += 1
        log = self._logs / f"{self._starts:02}.{machine}.{executable}.log"
        child = self.children[machine, executable] = Child(self._known[machine, executable], log)
        return child

    def simulated(self, task: Task, real_time_factor: float = 1.0) -> list[Process]:
        """The fleet's processes, with a simulator that scores a task.

        Raises:
            NoTestBed: If the kernel's socket buffers cannot hold the simulator's images.
        """
        if int(_RECEIVE_LIMIT.read_text(encoding="ascii")) < _IMAGE_ROOM:
            remedy = f"set `sysctl net.core.rmem_max={_IMAGE_ROOM}`"
            raise NoTestBed(f"the simulator's images would overflow the sockets; {remedy}")
        task_file = self.folder / "task.yaml"
        task_file.write_text(task.model_dump_json(), encoding="utf-8")
        options: Parameters = {"task": str(task_file), "real_time_factor": float(real_time_factor)}
        return processes(self.fleet, self.fleet_file, parameters={SIM: options})

    def prepare(self) -> None:
        """Compile every kernel once, and not in each process."""
        prepare_machine(self.fleet.naming)
        Cerebellum(self.fleet, next(iter(self.fleet.robots)), lambda *_: Future())

    def start_fleet(self, wanted: Iterable[Process]) -> None:
        """Start processes, and wait until the brain hears every robot and none has a fault."""
        self.prepare()
        for process in wanted:
            self.start(process)
        self.await_robots()

    def await_robots(self, fault: str = "") -> None:
        """Wait until the brain hears every robot, and each has this fault or none."""
        troubles = dict.fromkeys(self.fleet.robots, "silent")

        def note(world: msg.SemanticGraph) -> None:
            troubles.update({state.name: state.fault for state in world.robots})

        listener = wiring.subscription(self.client.node, topics.WORLD, "", note)
        if not self.client.wait(lambda: {*troubles.values()} <= {"", fault}, START_PATIENCE):
            raise PiphenError(f"the fleet was not ready after {START_PATIENCE:.0f} s: {troubles}")
        self.client.node.destroy_subscription(listener)

    def run_task(self, task: Task, show: Callable[[Progress], None] = lambda _: None) -> Report:
        """Have the brain run a task, and score it from the simulator's state."""
        self.client.call(Trigger, topics.SIM_START)
        result = self.client.run(task, show)
        report = self.score()
        report.brain_message, report.brain_failures = result.message, list(result.failures)
        return report

    def score(self) -> Report:
        """The referee's scorecard as things stand."""
        answer = self.client.call(Trigger, topics.SIM_REPORT)
        if not answer.success:
            raise PiphenError(answer.message)
        return Report.model_validate_json(answer.message)


def _path() -> str:
    return os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


def _answer() -> None:
    """The far end of `inside`."""
    follow_parent()
    call = Path(os.environ[INSIDE])
    try:
        outcome = "", pickle.loads(call.read_bytes())()  # noqa: S301
    except PiphenError as error:
        outcome = str(error), None
    call.write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    _answer()
