"""The fleet's loop: robots' graphs in, one world and skill requests out."""

from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from piphen_ros.brain.journal import Entry, Journal
from piphen_ros.brain.mission import Mission
from piphen_ros.brain.probation import Probation
from piphen_ros.brain.progress import Progress, TaskResult
from piphen_ros.brain.team import Link, Team
from piphen_ros.fleet.config import Fleet
from piphen_ros.planning.survey import surfaces_for
from piphen_ros.planning.task import Task
from piphen_ros.scene.authority import Heartbeat
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.graph import Intent, SemanticGraph

FROZEN = 10.0
"""A brain that has not stepped for this long, as in a closed laptop, counts as restarted [s]."""
MAX_ID = 64
"""The longest id of a task [characters]."""


class BrainBusy(PiphenError):
    """A task is already running."""


class NothingToResume(PiphenError):
    """This brain has no record of the task."""


@dataclass
class _Run:
    entry: Entry
    mission: Mission
    outcome: Future[TaskResult] = field(default_factory=Future)
    orphan: bool = False
    """It was resumed with nobody to follow it."""


class Brain:
    """A plain object that its node and the lock-step runner both drive. No method blocks.

    Args:
        fleet: The fleet file.
        link: Reaches the robots.
        probation: While it lasts, every task is guided.
        journal: Holds what an earlier brain was doing, and is kept for the next.
        incarnation: Tells this brain's orders from any other's.

    Attributes:
        team: The robots' latest graphs and their health.
    """

    def __init__(
        self,
        fleet: Fleet,
        link: Link,
        probation: Probation | None = None,
        journal: Journal | None = None,
        incarnation: int = 0,
    ) -> None:
        self.team, self._probation = Team(fleet, link, incarnation), probation
        self.team.untried = probation.untried if probation else set()
        self._journal = journal or Journal()
        self._running: _Run | None = None
        self._closed = False

    @property
    def progress(self) -> Progress | None:
        """Of the running task."""
        return self._running.mission.progress if self._running else None

    @property
    def running(self) -> tuple[Task, Future[TaskResult]] | None:
        """The running task, and its outcome."""
        return (self._running.entry.task, self._running.outcome) if self._running else None

    @property
    def interrupted(self) -> Task | None:
        """The task that an earlier brain left unfinished, until it is resumed or replaced."""
        entry = self._journal.entry
        return entry.task if entry and not (entry.result or self._running) else None

    @property
    def looked(self) -> bool:
        """Whether robots that still run have had a look at every surface, for the last task."""
        entry, room = self._journal.entry, self.team.fleet.room
        if entry is None or not (entry.notes.surveyed and self.has_begun(entry.task)):
            return False
        return len(surfaces_for(entry.task, room, ())) == len(room.surfaces)

    @property
    def heartbeat(self) -> Heartbeat:
        """What to tell every robot after each step."""
        return self.team.heartbeat

    def has_begun(self, task: Task) -> bool:
        """Whether the last task was this one, and was given to a robot that has run on since."""
        entry, graphs = self._journal.entry, self.team.graphs
        known = entry.robots if entry and entry.task == task else {}
        return any(known.get(name) == graph.incarnation for name, graph in graphs.items())

    def hear(self, graph: SemanticGraph, now: float) -> None:
        """Take in a robot's graph."""
        self.team.hear(graph, now)

    def run(
        self, task: Task, *, guided: bool = False, attended: bool = False, task_id: str = ""
    ) -> Future[TaskResult]:
        """Start a task. The future resolves during a later `step` or `cancel`.

        Args:
            task: What to do.
            guided: Whether to describe each step and ask before it is made.
            attended: Whether anyone will `answer` the question in `progress`. If not, it is no.
            task_id: Names it for `resume`. A task with the last one's id is not started again.

        Raises:
            BrainBusy: If another task is running.
            BadFile: If a goal is on no surface.
        """
        if len(task_id) > MAX_ID:
            raise PiphenError(f"a task's id has up to {MAX_ID} characters, not {len(task_id)}")
        if task_id and self._journal.entry and self._journal.entry.id == task_id:
            return self.resume(task_id)
        if run := self._running:
            if not (run.orphan and run.entry.task == task and not guided):
                raise BrainBusy(f"task {run.entry.task.name!r} is running; cancel it first")
            run.entry, run.orphan = replace(run.entry, id=task_id), False
            return run.outcome
        guided = self._guides(asked=guided)
        mission = Mission(self.team, task, guided=guided, attended=attended)
        return self._begin(Entry(task, task_id, guided), mission).outcome

    def resume(self, task_id: str = "") -> Future[TaskResult]:
        """Follow a task again, and go on with it if a restart has interrupted it.

        Args:
            task_id: From a sender that has lost touch. The owner is then asked before physical
                robots move. With none, this call is the owner's word.

        Raises:
            NothingToResume: If there is no such task.
        """
        entry = self._journal.entry
        if task_id and (entry is None or entry.id != task_id):
            raise NothingToResume(
                "the brain has no record of the task: it runs with another ROS_HOME, or has "
                "begun another task since; send it again, and what is in place stays there"
            )
        if self._running:
            self._running.orphan = False
            return self._running.outcome
        if entry and entry.result and task_id:
            outcome: Future[TaskResult] = Future()
            outcome.set_result(entry.result)
            return outcome
        if entry is None or entry.result:
            raise NothingToResume("no task is running, and none was interrupted")
        return self._take_up(entry, attended=True, confirm=bool(task_id) and self._wary).outcome

    def answer(self, question_id: int, *, yes: bool) -> bool:
        """Take the owner's answer. Returns whether that question was still open."""
        return bool(self._running and self._running.mission.dialogue.answer(question_id, yes=yes))

    def cancel(self, reason: str = "cancelled") -> None:
        """End the running task and stop every robot. They keep hold of what they carry."""
        if self._running:
            self._end(self._running, self._running.mission.result(reason))

    def close(self) -> None:
        """Stop every robot, and leave the running task to the next brain."""
        self._closed = True
        self._suspend("the brain is shutting down")

    def step(self, now: float) -> SemanticGraph:
        """Fuse, plan and dispatch. Call it every GRAPH_PERIOD, and send the robots the result."""
        if self._wary and abs(now - self.team.now) > FROZEN and self.team.now:
            self._suspend("the brain was frozen")
        self.team.update(now)
        try:
            self._resume_unasked()
            if run := self._running:
                self._advance(run)
                return replace(self.team.world, intent=Intent(run.entry.task.name))
        except PiphenError as error:
            self.cancel(str(error))
        return self.team.world

    @property
    def _wary(self) -> bool:
        return self.team.fleet.starts_disarmed

    def _suspend(self, reason: str) -> None:
        if run := self._running:
            self._end(run, replace(run.mission.result(reason), suspended=True))

    def _guides(self, *, asked: bool) -> bool:
        return asked or bool(self._probation and not self._probation.over)

    def _resume_unasked(self) -> None:
        """A task with an id waits for its sender, who may have cancelled it meanwhile."""
        entry = self._journal.entry
        if entry is None or entry.id or entry.guided or self._wary or self._closed:
            return
        if self.interrupted and self.has_begun(entry.task):  # Or it is an earlier simulation's.
            self._take_up(entry, attended=False, confirm=False).orphan = True

    def _take_up(self, entry: Entry, *, attended: bool, confirm: bool) -> _Run:
        entry = replace(entry, guided=self._guides(asked=entry.guided))
        mission = Mission(self.team, entry.task, guided=entry.guided, attended=attended)
        mission.resume(entry.notes, entry.robots, confirm=confirm)
        return self._begin(entry, mission)

    def _begin(self, entry: Entry, mission: Mission) -> _Run:
        if self._closed:
            raise BrainBusy("the brain is shutting down")
        entry.task.check(self.team.fleet.room, entry.task.name)
        self.team.begin()
        self._running = _Run(entry, mission)
        self._note(self._running)
        return self._running

    def _advance(self, run: _Run) -> None:
        result = run.mission.step()
        if result is None:
            self._note(run)
            return
        if result.success and run.mission.guided and self._probation:
            self._probation.end(run.mission.movers)
        self._end(run, result)

    def _note(self, run: _Run) -> None:
        if run.mission.under_way:  # Until then, the earlier brain's notes stand.
            robots = {name: graph.incarnation for name, graph in self.team.graphs.items()}
            run.entry = replace(run.entry, robots=robots, notes=run.mission.notes)
        self._journal.write(run.entry)

    def _end(self, run: _Run, result: TaskResult) -> None:
        """The end is on the disk before anyone hears of it, so that the task never comes back."""
        self._note(run)
        self._running = None
        for robot in self.team.fleet.robots:
            self.team.cancel(robot)
        if not result.suspended:
            self._journal.write(replace(run.entry, result=result))
        run.outcome.set_result(result)
