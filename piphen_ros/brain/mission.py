"""One task, from the first look around to the report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from piphen_ros.brain.agenda import Agenda
from piphen_ros.brain.dialogue import Dialogue, Petition
from piphen_ros.brain.escort import Escort, Script
from piphen_ros.brain.jobs import Errand
from piphen_ros.brain.progress import RESTARTED, RESUME, Progress, TaskResult
from piphen_ros.brain.pushes import Push, Pushes
from piphen_ros.brain.squad import Squad
from piphen_ros.brain.team import Team
from piphen_ros.brain.teamwork import Teamwork
from piphen_ros.brain.traffic import Traffic, space_at
from piphen_ros.brain.worker import Worker
from piphen_ros.perception.monocular.abilities import NO_DEPTH
from piphen_ros.planning.survey import Survey, surfaces_for
from piphen_ros.planning.task import Task
from piphen_ros.scene.graph import DISARMED, EMERGENCY_STOP
from piphen_ros.scene.objects import SceneObject

STALL_PATIENCE = 20.0
"""A task ends when no robot has been able to do anything for this long, and none is away [s]."""
MUSTER = 5.0
"""A resumed task waits this long to hear from all of its robots [s]."""
_DECLINED = f"the task stays interrupted; {RESUME}"
_OVER = object()


@dataclass(frozen=True)
class Notes:
    """What a restarted brain cannot learn from the robots' graphs.

    Attributes:
        surveyed: Whether the robots have had their look around.
        errands: What each robot was doing.
        pushes: Those that have been ordered.
        together: For each of the task's team goals that is over, why it failed, or else "".
    """

    surveyed: bool = False
    errands: Mapping[str, Errand] = field(default_factory=dict)
    pushes: tuple[Push, ...] = ()
    together: tuple[str, ...] = ()


class Mission:
    """Meets the team goals, looks around, works through the agenda, and searches for the rest.

    Unknown objects are asked about last, since the search may yet name them.

    Attributes:
        guided: Whether the owner is asked before each step.
        dialogue: Takes the owner's answers.
    """

    def __init__(self, team: Team, task: Task, *, guided: bool, attended: bool) -> None:
        self._team, self.task, self.guided = team, task, guided
        self.dialogue = Dialogue(attended=attended)
        self._petition: tuple[SceneObject, Petition] | None = None
        self._declined: set[str] = set()
        self._agenda = Agenda(team, task)
        room = team.fleet.room
        self._survey = Survey(room, team.widest, surfaces_for(task, room, team.world.resting))
        self._traffic = Traffic(room, team.floor)
        self._last_busy: float | None = None
        self._restarts, self._away = team.restarts, team.away
        self._opening: Iterator[TaskResult | None] | None = None
        guide = self.dialogue if guided else None
        escorts = {name: Escort(name, team, self._traffic, guide) for name in team.fleet.robots}
        self._squad = squad = Squad(team, escorts)
        self._teamwork = Teamwork(team, task, self._agenda, squad)
        self._roaming: Script[None] | None = self._open_up()
        self._workers = {
            name: Worker(name, team, self._agenda, self._traffic, self._survey, squad)
            for name in escorts
        }
        self._scripts = [worker.work() for worker in self._workers.values()]

    @property
    def progress(self) -> Progress:
        """The count of finished subtasks, and what each robot is doing."""
        activities = tuple(f"{name}: {self._activity(name)}" for name in self._workers)
        subtasks = len(self._agenda.plan.subtasks) or len(self.task.goals)
        done = self._agenda.done + self._teamwork.outcomes.count("")
        return Progress(
            done, subtasks + len(self.task.together), activities, self.dialogue.question
        )

    @property
    def movers(self) -> list[str]:
        """The robots that have moved an object."""
        return [name for name, worker in self._workers.items() if worker.moves]

    @property
    def under_way(self) -> bool:
        """False while a resumed task waits for its owner's word and for its robots."""
        return self._opening is None

    @property
    def notes(self) -> Notes:
        """What `resume` needs."""
        agenda, survey = self._agenda, self._survey
        jobs = {robot: job.errand for robot, job in agenda.jobs.items()}
        looking = survey.pending or survey.unseen or any(w.looking for w in self._workers.values())
        pushes, together = tuple(agenda.pushes.by_target.values()), tuple(self._teamwork.outcomes)
        return Notes(not looking, agenda.errands | jobs, pushes, together)

    def resume(self, notes: Notes, robots: Mapping[str, int], *, confirm: bool) -> None:
        """Go on from where an earlier brain was. Call it before the first step.

        Args:
            notes: That brain's.
            robots: The incarnations of the robots that it knew.
            confirm: Whether to ask the owner first.
        """
        self._agenda.errands = {r: e for r, e in notes.errands.items() if r in self._workers}
        self._agenda.pushes = Pushes(self._team, notes.pushes)
        self._teamwork.outcomes = list(notes.together)
        known = {name: number for name, number in robots.items() if name in self._workers}
        self._opening = self._reopen(known, surveyed=notes.surveyed, confirm=confirm)

    def step(self) -> TaskResult | None:
        """Advance every robot's script. Returns the result once there is one."""
        team, agenda, survey = self._team, self._agenda, self._survey
        workers = self._workers.values()
        if hindrance := self._hindrance():
            return self.result(hindrance)
        self.dialogue.step(team.now, busy=any(map(team.working, self._workers)))
        if self._opening:
            return next(self._opening, None)
        self._follow_team()
        agenda.watch_pushes()
        if self._roaming and next(self._roaming, _OVER) is _OVER:
            self._roaming = None
        looking = survey.pending or any(worker.looking for worker in workers)
        if self._teamwork.met and (self._roaming or not looking):  # A search follows the plan.
            agenda.update()
            idle = agenda.exhausted and not any(worker.activity for worker in workers)
            if idle and not self._roaming and self._finished():
                return self.result()
        for name, config in team.fleet.robots.items():
            _, pose, slack = team.place(name)
            space = space_at(config.model.base, pose)
            self._traffic.locate(name, space._replace(radius=space.radius + slack))
            if name in self._teamwork.roamers:
                self._traffic.stand(name)
        self._traffic.watch(team.now, [name for name in self._workers if team.trouble(name)])
        for script in self._scripts:
            next(script)
        if self._last_busy is None or self.dialogue.waiting or any(w.activity for w in workers):
            self._last_busy = team.now
        elif team.now - self._last_busy > STALL_PATIENCE and not team.away:
            return self.result(f"no robot can go on ({', '.join(self.progress.activities)})")
        return None

    def result(self, interruption: str = "") -> TaskResult:
        """The report, for a task that ran to its end or was cut short for the given reason."""
        progress, subtasks = self.progress, self._agenda.plan.subtasks
        held = {robot: item for robot in self._workers if (item := self._team.held_by(robot))}
        in_hand = {item.name for item in held.values()}
        failures = self._teamwork.failures + [
            f"{s.name}: {s.problem}" for s in subtasks if s.problem and s.name not in in_hand
        ]
        failures += [f"{item.name}: still held by {robot}" for robot, item in held.items()]
        if not interruption and (self.task.look or self._wants_all):
            failures += [f"{name}: no robot could look at it" for name in self._survey.unseen]
        summary = f"{progress.done} of {progress.subtasks} done"
        message = "; ".join(filter(None, [interruption, summary, *failures]))
        success = not interruption and not failures
        return TaskResult(success, message, progress.done, progress.subtasks, tuple(failures))

    @property
    def _wants_all(self) -> bool:
        return any(goal.count == "all" for goal in self.task.goals)

    def _open_up(self) -> Script[None]:
        if self.task.assembles and not self._teamwork.met:
            self._survey.glance()
            while self._survey.pending or any(w.looking for w in self._workers.values()):
                yield
        yield from self._teamwork.meet_goals()
        if self._survey.unseen:
            self._survey.glance()

    def _reopen(
        self, known: Mapping[str, int], *, surveyed: bool, confirm: bool
    ) -> Iterator[TaskResult | None]:
        team = self._team
        if confirm:
            petition = self.dialogue.ask(f"{RESTARTED} Go on with {self.task.name!r}?")
            while petition.granted is None:
                yield None
            if not petition.granted:
                yield replace(self.result(), success=False, message=_DECLINED, suspended=True)
        deadline = team.now + MUSTER
        while team.now < deadline and not known.keys() <= team.graphs.keys():
            yield None
        team.expect(known)
        present = {name: graph.incarnation for name, graph in team.graphs.items()}
        if surveyed and known.items() <= present.items():  # Their graphs hold what they saw.
            self._survey.unseen.clear()
        self._restarts, self._opening = team.restarts, None

    def _follow_team(self) -> None:
        """A robot that restarts has forgotten what it saw. One that returns may hide no more."""
        team, survey = self._team, self._survey
        if team.restarts != self._restarts and self._teamwork.met:
            survey.glance()
        if any(not team.trouble(robot) for robot in self._away - team.away):
            survey.thorough = False
        self._restarts, self._away = team.restarts, team.away

    def _finished(self) -> bool:
        """With no move left to make, search, wait or ask, if that may help."""
        team, agenda, survey = self._team, self._agenda, self._survey
        returned = (robot for robot in agenda.errands if not team.trouble(robot))
        if any(returned) or any(map(team.held_by, team.away)):
            return False
        # In a guided task the owner is told where each robot will stand, which no search can say.
        if survey.partial and not self.guided and (search := self._teamwork.search()):
            self._roaming = search
            return False
        # A closer look may find what is missing, or clear up what seems to be in the way.
        doubtful = any(s.doubtful for s in agenda.plan.subtasks) or survey.unseen
        # If a goal wants `all`, nothing else would show that a mislaid object is one of them.
        if (doubtful or (agenda.mislaid and self._wants_all)) and not survey.thorough:
            survey.look_closely()
            return False
        return not (team.away and (doubtful or agenda.postponed)) and not self._consult()

    def _activity(self, robot: str) -> str:
        doing = self._team.trouble(robot) or self._workers[robot].activity or "idle"
        pause = self._team.pause(robot)
        return f"{doing} ({pause})" if pause else doing

    def _hindrance(self) -> str:
        """What only the owner can mend, so that waiting is of no use."""
        if self.task.goals and not any(config.depth for config in self._team.fleet.robots.values()):
            return NO_DEPTH
        troubles = {name: self._team.trouble(name) for name in self._workers}
        stopped = {name for name, trouble in troubles.items() if trouble == EMERGENCY_STOP}
        if stopped := stopped | self._team.stopped:
            return f"{EMERGENCY_STOP} on {', '.join(sorted(stopped))}"
        disarmed = [name for name, trouble in troubles.items() if trouble == DISARMED]
        if disarmed and all(troubles.values()) and not (self._team.away or self._opening):
            return f"{', '.join(disarmed)}: {DISARMED}"
        return ""

    def _consult(self) -> bool:
        """Ask for leave to move an unknown object. Returns False once there is none to ask for."""
        if self._petition is None:
            strangers = (o for o in self._agenda.strangers() if o.id not in self._declined)
            if (item := next(strangers, None)) is None:
                return False
            (x, y, _), size = item.position, " x ".join(f"{100 * side:.0f}" for side in item.size)
            what = f"the unknown {item.color} object of {size} cm at ({x:z.2f}, {y:z.2f})"
            self._petition = item, self.dialogue.ask(f"May the robots move {what}?")
        item, petition = self._petition
        if petition.granted is not None:
            self._petition = None
            if petition.granted:
                self._agenda.allow(item)
            else:
                self._declined.add(item.id)
        return True
