"""One size of the scale benchmark: the real brain node on the test bed, and what it uses."""

import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from pydantic import BaseModel
from scipy.spatial.distance import cdist

from piphen import msg
from piphen_ros.bench.footprint import resident_together
from piphen_ros.bench.scale_hall import Hall, hall_fleet
from piphen_ros.bench.testbed import Bed
from piphen_ros.bench.testbed_program import Program
from piphen_ros.brain.progress import Progress, TaskResult
from piphen_ros.fleet import topics
from piphen_ros.fleet.processes import Parameters, processes
from piphen_ros.nodes import wiring
from piphen_ros.nodes.client import Client
from piphen_ros.nodes.convert.graphs import decode_graph
from piphen_ros.planning.task import Task
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.graph import BRAIN, SemanticGraph
from piphen_ros.scene.matching import assign
from piphen_ros.scene.objects import SceneObject

SAME_OBJECT = 0.03
"""An object of the fused world stands for a true one of its looks within this distance [m]."""
_PATIENCE, _SETTLING = 90.0, 2.0


class Load(BaseModel):
    """The brain over a span of time.

    Attributes:
        seconds: The span.
        cores: Processor time for each second, the planner's included.
        longest_silence_ms: Between two of its heartbeats, as a subscriber got them.
    """

    seconds: float
    cores: float
    longest_silence_ms: float


class Accuracy(BaseModel):
    """The fused world against the truth.

    Attributes:
        missing: True objects that it lacks.
        extra: Objects in it that stand for none, such as doubles.
        worst_error_mm: Of the others' positions.
    """

    missing: int
    extra: int
    worst_error_mm: float


class Case(BaseModel):
    """One number of robots and of objects.

    Attributes:
        bare_mb: The brain's resident memory before any robot has spoken.
        memory_mb: The same after the task.
        task: How that ended.
        before: The world before the task.
        after: And after it.
    """

    robots: int
    objects: int
    idle: Load
    working: Load
    bare_mb: float
    memory_mb: float
    task: str
    success: bool
    before: Accuracy
    after: Accuracy


class Overload(BaseModel):
    """Eight robots with 500 objects, of which four robots break the limits.

    Attributes:
        refusals: What the brain's diagnostics said last of each robot that it refused.
    """

    load: Load
    world_objects: int
    refusals: dict[str, str]


def measure_case(robots: int, objects: int, seed: int, seconds: float) -> Case:
    """Watch the brain idle for `seconds`, and then through a task. Call it `inside` the bed."""
    with Bed(hall_fleet(robots, seed)) as bed:
        hall, watch = Hall(bed.fleet, objects), _Watch(bed)
        bare = resident_together([watch.pid])
        watch.start_robots({"objects": float(objects)})
        before = accuracy(
            world := watch.world(), [*hall.resting.values(), *hall.circling(world.stamp)]
        )
        idle, _ = watch.load(lambda: watch.rest(seconds))
        working, result = watch.load(lambda: _run(bed.client, hall.task))
        memory, world = resident_together([watch.pid]), watch.world()
    return Case(
        robots=robots,
        objects=objects,
        idle=idle,
        working=working,
        bare_mb=bare,
        memory_mb=memory,
        task=result.message,
        success=result.success,
        before=before,
        after=accuracy(world, [*hall.finished(), *hall.circling(world.stamp)]),
    )


def measure_overload(seed: int, seconds: float) -> Overload:
    """Watch the brain while its limits are broken. Call it `inside` the bed."""
    refusals: dict[str, str] = {}

    def note(report: DiagnosticArray) -> None:
        for status in report.status:
            lines = {pair.key: pair.value for pair in status.values} | {status.name: status.message}
            for robot in bed.fleet.robots:
                for name in topics.GRAPH_UPDATES.of(robot), f"{robot}: health":
                    if "refused" in lines.get(name, ""):
                        refusals[robot] = lines[name]

    with Bed(hall_fleet(8, seed)) as bed:
        watch = _Watch(bed)
        wiring.subscription(bed.client.node, topics.FLEET_DIAGNOSTICS, "", note)
        watch.start_robots({"objects": 500.0, "unruly": True})
        load, _ = watch.load(lambda: watch.rest(seconds))
        return Overload(load=load, world_objects=len(watch.world().objects), refusals=refusals)


def accuracy(world: SemanticGraph, truth: Sequence[SceneObject]) -> Accuracy:
    """Pair the world's objects with the true ones, one to one."""
    gaps = cdist(
        [o.position for o in truth], np.reshape([o.position for o in world.objects], (-1, 3))
    )
    alike = np.equal.outer([o.name for o in truth], np.array([o.name for o in world.objects], str))
    pairs = assign(np.where(alike & (gaps < SAME_OBJECT), gaps, math.inf))
    return Accuracy(
        missing=len(truth) - len(pairs),
        extra=len(world.objects) - len(pairs),
        worst_error_mm=1000 * max((gaps[pair] for pair in pairs.items()), default=0.0),
    )


class _Watch:
    """Starts the brain, on the wall clock, and times its heartbeat."""

    def __init__(self, bed: Bed) -> None:
        self._bed, self._client = bed, bed.client
        (brain,) = processes(bed.fleet, bed.fleet_file, only=BRAIN)
        self._brain = replace(brain, parameters={**brain.parameters, "use_sim_time": False})
        self.pid = bed.start(self._brain).pid
        self._beats: list[float] = []
        node = self._client.node
        wiring.subscription(node, topics.HEARTBEAT, "", lambda _: self._beats.append(time.time()))
        self._await(lambda: self._beats, "the brain has no heartbeat")

    def start_robots(self, options: Parameters) -> None:
        """Start the light robots on one machine, and wait for the brain to hear the last."""
        *_, last = self._bed.fleet.robots
        parameters = {"fleet": str(self._bed.fleet_file), **options}
        module = f"{__package__}.scale_robots"
        self._bed.start(Program(last, "replayed", "/", parameters, self._brain.environment, module))
        self.world(lambda world: any(state.name == last for state in world.robots))
        self.rest(_SETTLING)

    def world(self, ready: Callable[[msg.SemanticGraph], bool] = lambda _: True) -> SemanticGraph:
        """The next that is ready. The brain encodes none while nobody listens."""
        worlds: list[msg.SemanticGraph] = []
        listener = wiring.subscription(self._client.node, topics.WORLD, "", worlds.append)
        self._await(lambda: worlds and ready(worlds[-1]), "the brain's world is not complete")
        self._client.node.destroy_subscription(listener)
        world = decode_graph(worlds[-1], self._bed.fleet, BRAIN)
        self.rest(0.5)
        return world

    def rest(self, seconds: float) -> None:
        """Only listen."""
        self._client.wait(lambda: False, seconds)

    def load[T](self, work: Callable[[], T]) -> tuple[Load, T]:
        """What the brain uses while something is done."""
        self._beats[:] = [began := time.time()]
        used = _processor_time(self.pid)
        outcome = work()
        used, ended = _processor_time(self.pid) - used, time.time()
        silence = max(after - before for before, after in pairwise([*self._beats, ended]))
        seconds = ended - began
        return Load(
            seconds=seconds, cores=used / seconds, longest_silence_ms=1000 * silence
        ), outcome

    def _await(self, condition: Callable[[], object], trouble: str) -> None:
        if not self._client.wait(condition, _PATIENCE):
            raise PiphenError(f"{trouble} after {_PATIENCE:.0f} s")


def _run(client: Client, task: Task) -> TaskResult:
    """Run a task, but cancel it once it has taken too long."""
    deadline = time.monotonic() + _PATIENCE

    def show(progress: Progress) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError(f"{progress.done} of {progress.subtasks} done in {_PATIENCE:.0f} s")

    try:
        return client.run(task, show)
    except TimeoutError as error:
        return TaskResult(False, str(error))


def _processor_time(pid: int) -> float:
    """Of a process, and of those of its children that have ended [s]."""
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
