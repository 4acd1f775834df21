"""Two simulated robots move objects across the table, while their network or their nodes fail."""

import math
import os
import random
import signal
from collections.abc import Generator
from pathlib import Path

from pydantic import BaseModel
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from piphen import msg
from piphen_ros.bench.testbed import START_PATIENCE, Bed
from piphen_ros.brain.progress import Progress
from piphen_ros.commissioning.fleet_file import Keys, with_changes
from piphen_ros.fleet import topics
from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.nodes import wiring
from piphen_ros.nodes.children import descendants
from piphen_ros.nodes.convert.basics import decode_time
from piphen_ros.nodes.convert.events import decode_event
from piphen_ros.planning.task import Task
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.graph import BRAIN
from piphen_ros.scene.skills import Code, SkillRequest, SkillResult

LOSS, PARTITION = 0.2, 30.0
VICTIMS = ("brain", "cerebellum", "perception", "microbrain_host", "feetech_backend", "recorder")
_THERE = 0.02
_DOWN = 2.0
"""A killed node is started again after this long [s]."""
_TIME_LIMIT = 600.0
"""On the simulator's clock [s]."""
_MOVES = (
    ("red cup", (-0.3, -0.24), (-0.35, 0.24)),
    ("blue plate", (0.35, 0.24), (0.35, -0.24)),
    ("green cutlery", (0.05, -0.25), (0.1, 0.25)),
    ("yellow cup", (-0.1, 0.24), (-0.12, -0.24)),
)
"""Each object, about where it starts, and its goal on the other side [m]."""
type _Script = Generator[None, None, None]


class Trial(BaseModel):
    """One task. Completion and contacts are the referee's, from the simulator's state.

    Attributes:
        faults: When each struck by the simulator's clock, and what its robot was doing.
        all_struck: Whether the task lasted until every fault had struck.
        picks: Those that succeeded. One that had to be set aside is picked twice.
        redone: How often a robot was sent to pick up an object that was at its goal.
        stopped_skills: Those that ended as `stopped`.
    """

    passed: bool
    completed: bool
    objects: int
    collisions: int
    furniture_contacts: int
    sim_seconds: float
    wall_seconds: float
    faults: list[str]
    all_struck: bool
    picks: int
    redone: int
    stopped_skills: int
    brain_message: str


class _Saboteur:
    """Watches the robots from the desk, and strikes at seeded moments of their work."""

    def __init__(self, bed: Bed, seed: int) -> None:
        self._bed, self._rng = bed, random.Random(seed)
        self._graphs: dict[str, msg.SemanticGraph] = {}
        self.now, self.struck = 0.0, False
        self.faults: list[str] = []
        self.results: list[SkillResult] = []
        self.requests: list[SkillRequest] = []
        wiring.subscription(bed.client.node, topics.CLOCK, "", self._on_clock)
        for robot in bed.fleet.robots:
            wiring.subscription(bed.client.node, topics.GRAPH, robot, self._on_graph)
            wiring.subscription(bed.client.node, topics.EVENTS, robot, self._on_event)

    def loss(self) -> _Script:
        """The link has lost its share since before the nodes started."""
        self.faults.append(f"throughout: {LOSS:.0%} of all frames lost")
        self.struck = True
        yield

    def partition(self) -> _Script:
        """One robot from the rest, and later the brain from all."""
        for of_brain in False, True:
            robot = yield from self._moment(8.0)
            machine = BRAIN if of_brain else robot
            self._bed.network.set_partition([machine])
            self._note(f"{machine} cut off for {PARTITION:.0f} s", robot)
            self.struck = of_brain
            yield from self._wait(PARTITION)
            self._bed.network.set_partition([])
            yield from self._wait(3.0)

    def kills(self) -> _Script:
        """Each kind of node in a seeded order. The last need not have recovered by the next."""
        bed = self._bed
        for victim in self._rng.sample(VICTIMS, len(VICTIMS)):
            robot = yield from self._moment(4.0)
            machine = robot if (robot, victim) in bed.children else BRAIN
            if victim == "perception":  # Its cerebellum starts it again.
                os.kill(_perception(bed.children[robot, "cerebellum"].pid), signal.SIGKILL)
                self._note(f"{robot}'s perception killed", robot)
                continue
            bed.kill(machine, victim)
            self._note(f"{machine}'s {victim} killed", robot)
            yield from self._wait(_DOWN)
            bed.restart(machine, victim)
        self.struck = True

    def _moment(self, longest: float) -> Generator[None, None, str]:
        """Let robots handle objects for a seeded time of up to `longest` [s]. Returns one."""
        left, last = self._rng.uniform(0.5, longest), self.now
        while not (working := self._working()) or left > 0:
            left, last = left - bool(working) * (self.now - last), self.now
            yield
        return self._rng.choice(working)

    def _working(self) -> list[str]:
        return [
            robot
            for robot, graph in sorted(self._graphs.items())
            if graph.intent.skill in {"pick", "place"} and not graph.robots[0].fault
            if decode_time(graph.header.stamp) > self.now - 0.25
        ]

    def _wait(self, seconds: float) -> _Script:
        """The simulator's clock is never ahead of the wall clock."""
        until = self.now + seconds
        while self.now < until:
            yield

    def _note(self, fault: str, robot: str) -> None:
        intent = self._graphs[robot].intent
        doing = f"{robot} in {intent.skill} {intent.target}, at {intent.phase}"
        self.faults.append(f"{self.now:.1f} s: {fault}; {doing}")
        print(self.faults[-1])

    def _on_graph(self, message: msg.SemanticGraph) -> None:
        self._graphs[message.source] = message

    def _on_clock(self, message: Clock) -> None:
        self.now = decode_time(message.clock)

    def _on_event(self, message: String) -> None:
        if isinstance(event := decode_event(message), SkillResult):
            self.results.append(event)
        elif isinstance(event, SkillRequest):
            self.requests.append(event)


def run_trial(part: str, seed: int, quick: bool, logs: Path | None) -> Trial:
    """Run the task under `loss`, `partition` or `kills`. Call it `inside` a private network."""
    fleet, task = _setting(seed, 2 if quick else len(_MOVES), emulated=part == "kills")
    with Bed(fleet, logs=logs) as bed:
        bed.network.set_loss(LOSS * (part == "loss"))
        bed.start_fleet(bed.simulated(task))
        saboteur = _Saboteur(bed, seed)
        script = getattr(saboteur, part)()
        bed.client.wait(lambda: saboteur.now, START_PATIENCE)
        deadline, shown = saboteur.now + _TIME_LIMIT, {""}

        def watch() -> None:
            bed.require_all()
            next(script, None)

        def show(progress: Progress) -> None:
            if (line := f"{part}: {progress.done} of {progress.subtasks} done") not in shown:
                shown.add(line)
                print(f"{saboteur.now:.1f} s: {line}")
            if saboteur.now > deadline:
                raise PiphenError(f"not done after {_TIME_LIMIT:.0f} s: {progress.activities}")

        bed.client.watch = watch
        report = bed.run_task(task, show)
    redone = sum(
        f"{request.color} {request.label}" == name
        and math.dist(request.position[:2], goal) < _THERE
        for request in saboteur.requests
        if request.skill == "pick"
        for name, _, goal in _MOVES
    )
    flaws = report.collisions + report.furniture_contacts + len(report.brain_failures) + redone
    return Trial(
        passed=report.success and saboteur.struck and not flaws,
        completed=report.success,
        objects=report.subtasks,
        collisions=report.collisions,
        furniture_contacts=report.furniture_contacts,
        sim_seconds=report.sim_seconds,
        wall_seconds=report.wall_seconds,
        faults=saboteur.faults,
        all_struck=saboteur.struck,
        picks=sum(result.message.startswith("holding the") for result in saboteur.results),
        redone=redone,
        stopped_skills=sum(result.code is Code.STOPPED for result in saboteur.results),
        brain_message=report.brain_message,
    )


def _setting(seed: int, objects: int, *, emulated: bool) -> tuple[Fleet, Task]:
    rng, props, goals = random.Random(seed), [], []
    for name, (x, y), goal in _MOVES[:objects]:
        color, label = name.split()
        at = x + rng.uniform(-0.02, 0.02), y + rng.uniform(-0.01, 0.01)
        props.append({"class": label, "color": color, "at": at, "yaw_deg": rng.uniform(75, 105)})
        goals.append({"object": name, "at": goal})
    changes: dict[Keys, object] = {("simulation", "objects"): props, ("naming", "enabled"): False}
    changes[("backend",)] = "emulated-servos" if emulated else "mujoco"
    task = Task.model_validate({"version": 1, "name": "across", "goals": goals})
    return with_changes(demo_fleet(2, seed), changes), task


def _perception(cerebellum: int) -> int:
    commands = {pid: Path(f"/proc/{pid}/cmdline").read_bytes() for pid in descendants(cerebellum)}
    return next(pid for pid, command in commands.items() if b"nodes.perception" in command)
