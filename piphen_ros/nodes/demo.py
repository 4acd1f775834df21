"""A simulated fleet over ROS, in real processes: start it, run one task and score it."""

import os
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from diagnostic_msgs.msg import DiagnosticArray
from std_srvs.srv import Trigger

from piphen import msg
from piphen_ros.brain.progress import Progress
from piphen_ros.cerebellum.cerebellum import Cerebellum
from piphen_ros.cerebellum.tally import Tally
from piphen_ros.fleet import topics
from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.processes import LOCAL_ONLY, SIM, Parameters, Process, processes
from piphen_ros.nodes import wiring
from piphen_ros.nodes.children import peak_memory
from piphen_ros.nodes.client import Client
from piphen_ros.nodes.convert.tallies import decode_tally
from piphen_ros.nodes.scenario import check_scorable
from piphen_ros.nodes.supervisor import require_all, started
from piphen_ros.perception.warm_up import prepare_machine
from piphen_ros.planning.task import Task
from piphen_ros.recording.recorder import base_folder
from piphen_ros.scene.errors import PiphenError
from piphen_ros.simulation.report import Report

START_PATIENCE = 120.0


@dataclass(frozen=True)
class RosRun:
    """The outcome of a run.

    Attributes:
        report: The referee's scorecard, with the brain's and the robots' own accounts.
        peak_memory: Summed over the fleet's processes and the caller's [bytes]. Libraries that
            they share count once for each, so it is an upper bound.
    """

    report: Report
    peak_memory: int


def run_over_ros(
    fleet: Fleet,
    task: Task | Callable[[Client], Task],
    show: Callable[[Progress], None] = lambda _: None,
    *,
    video: Path | None = None,
    picture: Path | None = None,
    view: bool = False,
    real_time_factor: float = 1.0,
) -> RosRun:
    """Run a task on a simulated fleet. However this call ends, its processes end with it.

    Args:
        fleet: A fleet with a simulator as its backend.
        task: What it should do, or a function that decides so once the fleet is ready.
        show: Told of the progress a few times a second.
        video: Where to record the run.
        picture: Where to save a PNG of the table at the end.
        view: Whether to open a window.
        real_time_factor: The simulator's top speed.

    Raises:
        DomainInUse: If another fleet is running.
        ProcessDied: If a node's process ends early.
    """
    check_scorable(fleet)
    prepare_machine(fleet.naming)
    for name in fleet.robots:  # This compiles the plugins' kernels once, not in every process.
        Cerebellum(fleet, name, lambda *_: Future())
    files = {"video": video, "picture": picture}
    options = {name: str(path.absolute()) for name, path in files.items() if path}
    with TemporaryDirectory(prefix="piphen-") as temporary:
        folder = Path(temporary)
        simulator: Parameters = {
            **options,
            "task": str(task_file := folder / "task.yaml"),
            "view": view,
            "real_time_factor": float(real_time_factor),
        }
        wanted = _prepare(fleet, folder, simulator)
        with started(fleet, wanted, folder) as children, Client(LOCAL_ONLY) as client:
            client.watch = partial(require_all, children)
            _await_robots(client, fleet)
            task = task if isinstance(task, Task) else task(client)
            task_file.write_text(task.model_dump_json(), encoding="utf-8")
            client.call(Trigger, topics.SIM_START)
            result = client.run(task, show)
            answer = client.call(Trigger, topics.SIM_REPORT)
            tally = _next_tally(client, fleet)
            memory = peak_memory(os.getpid())
    if not answer.success:
        raise PiphenError(answer.message)
    report = Report.model_validate_json(answer.message)
    report.brain_message, report.brain_failures = result.message, list(result.failures)
    report.tally = tally
    return RosRun(report, memory)


def _prepare(fleet: Fleet, folder: Path, simulator: Parameters) -> list[Process]:
    """The folder is also the nodes' ROS_HOME, so that no emergency stop outlives the run."""
    lasting = fleet.recording.model_copy(update={"folder": base_folder(fleet)})
    fleet = fleet.model_copy(update={"recording": lasting})  # What is kept of a failure does.
    fleet_file = folder / "fleet.yaml"
    fleet_file.write_text(fleet.model_dump_json(), encoding="utf-8")
    wanted = processes(fleet, fleet_file, parameters={SIM: simulator})
    return [replace(p, environment={**p.environment, "ROS_HOME": str(folder)}) for p in wanted]


def _next_tally(client: Client, fleet: Fleet) -> Tally:
    """The sum over the diagnostics that each robot sends from now on."""
    tallies: dict[str, Tally] = {}

    def note(robot: str, message: DiagnosticArray) -> None:
        if tally := decode_tally(message, robot):
            tallies[robot] = tally

    for robot in fleet.robots:
        wiring.subscription(client.node, topics.DIAGNOSTICS, robot, partial(note, robot))
    if not client.wait(lambda: len(tallies) == len(fleet.robots), START_PATIENCE):
        raise PiphenError(f"no diagnostics from {min(fleet.robots.keys() - tallies.keys())}")
    return Tally.total(tallies.values())


def _await_robots(client: Client, fleet: Fleet) -> None:
    """Wait until the brain hears every robot, and none reports a fault."""
    troubles = dict.fromkeys(fleet.robots, "silent")

    def note(world: msg.SemanticGraph) -> None:
        troubles.update({state.name: state.fault for state in world.robots})

    listener = wiring.subscription(client.node, topics.WORLD, "", note)
    if not client.wait(lambda: not any(troubles.values()), START_PATIENCE):
        reasons = "; ".join(f"{name}: {trouble}" for name, trouble in troubles.items() if trouble)
        raise PiphenError(f"the fleet was not ready after {START_PATIENCE:.0f} s ({reasons})")
    client.node.destroy_subscription(listener)
