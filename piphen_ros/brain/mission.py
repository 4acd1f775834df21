"""One task, from the first look around to the report."""

from dataclasses import dataclass

from piphen_ros.brain.agenda import Agenda
from piphen_ros.brain.team import Team
from piphen_ros.brain.traffic import Traffic, space_at
from piphen_ros.brain.worker import Worker
from piphen_ros.planning.survey import Survey
from piphen_ros.planning.task import Task
from piphen_ros.scene.graph import EMERGENCY_STOP

STALL_PATIENCE = 20.0
"""A task ends when no robot has been able to do anything for this long [s]."""


@dataclass(frozen=True)
class Progress:
    """How far a task has come, as the robots believe."""

    done: int
    subtasks: int
    activities: tuple[str, ...] = ()


@dataclass(frozen=True)
class TaskResult:
    """The end of a task, as the robots believe."""

    success: bool
    message: str
    done: int = 0
    subtasks: int = 0
    failures: tuple[str, ...] = ()


class Mission:
    """Surveys the surfaces, works through the agenda, then searches for what is missing."""

    def __init__(self, team: Team, task: Task) -> None:
        self._team, self.task = team, task
        self._agenda = Agenda(team, task)
        self._survey = Survey(team.fleet.room, team.widest)
        self._traffic = Traffic(team.fleet.room, team.floor)
        self._last_busy: float | None = None
        self._workers = {
            name: Worker(name, team, self._agenda, self._traffic, self._survey)
            for name in team.fleet.robots
        }
        self._scripts = [worker.work() for worker in self._workers.values()]

    @property
    def progress(self) -> Progress:
        """The count of finished subtasks, and what each robot is doing."""
        activities = tuple(
            f"{name}: {self._team.trouble(name) or worker.activity or 'idle'}"
            for name, worker in self._workers.items()
        )
        subtasks = len(self._agenda.plan.subtasks) or len(self.task.goals)
        return Progress(self._agenda.done, subtasks, activities)

    def step(self) -> TaskResult | None:
        """Advance every robot's script. Returns the result once there is one."""
        team, agenda, survey = self._team, self._agenda, self._survey
        workers = self._workers.values()
        if stopped := [name for name in self._workers if team.trouble(name) == EMERGENCY_STOP]:
            return self.result(f"{EMERGENCY_STOP} on {', '.join(stopped)}")
        if not survey.pending and not any(worker.looking for worker in workers):
            agenda.update()
            if agenda.exhausted and not any(worker.activity for worker in workers):
                # A closer look may find what is missing, or clear up what seems to be in the way.
                doubtful = any(s.doubtful for s in agenda.plan.subtasks) or survey.unseen
                if survey.thorough or not doubtful:
                    return self.result()
                survey.search()
        for name, config in team.fleet.robots.items():
            self._traffic.locate(name, space_at(config.model.base, team.pose(name)))
        for script in self._scripts:
            next(script)
        if self._last_busy is None or any(worker.activity for worker in workers):
            self._last_busy = team.now
        elif team.now - self._last_busy > STALL_PATIENCE:
            return self.result(f"no robot can go on ({', '.join(self.progress.activities)})")
        return None

    def result(self, interruption: str = "") -> TaskResult:
        """The report, for a task that ran to its end or was cut short for the given reason."""
        progress, subtasks = self.progress, self._agenda.plan.subtasks
        held = {robot: item for robot in self._workers if (item := self._team.held_by(robot))}
        in_hand = {item.name for item in held.values()}
        failures = [
            f"{s.name}: {s.problem}" for s in subtasks if s.problem and s.name not in in_hand
        ]
        failures += [f"{item.name}: still held by {robot}" for robot, item in held.items()]
        if not interruption and any(goal.count == "all" for goal in self.task.goals):
            failures += [f"{name}: no robot could look at it" for name in self._survey.unseen]
        summary = f"{progress.done} of {progress.subtasks} done"
        message = "; ".join(filter(None, [interruption, summary, *failures]))
        success = not interruption and not failures
        return TaskResult(success, message, progress.done, progress.subtasks, tuple(failures))
