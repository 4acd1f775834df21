"""The team skills: those that a task asks for, and the search."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from piphen_ros.brain.agenda import Agenda
from piphen_ros.brain.assemblies import Assembly
from piphen_ros.brain.escort import EXCUSES, Script, spelled
from piphen_ros.brain.setbacks import MAX_FAILURES
from piphen_ros.brain.squad import Squad, listed
from piphen_ros.brain.team import Team
from piphen_ros.planning.subtasks import MISSING
from piphen_ros.planning.task import Selector, Task, TeamGoal
from piphen_ros.scene import plugins
from piphen_ros.scene.errors import UnknownName
from piphen_ros.scene.skills import Code, SkillFailed, SkillRequest

MAX_SEARCHERS = 6
MAX_SEARCHES = 3
"""In one task, since what was found may be lost again."""
_LOG = logging.getLogger(__name__)


class Teamwork:
    """Makes the scripts for these. The mission runs one at a time, when it has no move to make.

    Attributes:
        outcomes: For each of the task's team goals that is over, why it failed, or else "".
        roamers: The robots that now drive where they like, and reserve no floor.

    Raises:
        UnknownName: If the task names an unknown skill.
    """

    def __init__(self, team: Team, task: Task, agenda: Agenda, squad: Squad) -> None:
        for goal in task.together:
            if goal.skill not in plugins.installed("skill"):
                raise UnknownName("skill", goal.skill, plugins.installed("skill"))
        self._team, self._task, self._agenda, self._squad = team, task, agenda, squad
        self._searches = 0
        self.outcomes: list[str] = []
        self.roamers: Sequence[str] = ()

    @property
    def met(self) -> bool:
        """Whether the task's team goals are all over."""
        return len(self.outcomes) >= len(self._task.together)

    @property
    def failures(self) -> list[str]:
        """A line for each team goal that was given up."""
        pairs = zip(self._task.together, self.outcomes, strict=False)
        return [f"{goal.skill}: {problem}" for goal, problem in pairs if problem]

    def meet_goals(self) -> Script[None]:
        """Work through the team goals that are left."""
        for goal in self._task.together[len(self.outcomes) :]:
            self.outcomes.append((yield from self._meet(goal)))

    def search(self) -> Script[None] | None:
        """A search for what the plan lacks, unless none is of any use."""
        if not (wanted := self._missing()) or self._searches >= MAX_SEARCHES:
            return None
        team = self._team
        free = [name for name in team.able if not team.held_by(name)]
        free.sort(key=lambda name: not team.fleet.robots[name].depth)
        if not free or not team.fleet.robots[free[0]].depth:  # Only depth can tell what a thing is.
            return None
        self._searches += 1
        return self._search(sorted(free[:MAX_SEARCHERS]), wanted)

    def _meet(self, goal: TeamGoal) -> Script[str]:
        members = sorted(set(goal.robots or self._team.fleet.robots))
        if goal.what and goal.into and goal.depth:
            able = [name for name in members if name in self._team.able]
            members = able if len(able) > 1 else members
            assembly = Assembly(self._team, self._squad, (goal.what, goal.into), goal.depth)
            attempt = partial(assembly.attempt, members)
            # The squad keeps them between tries, or one would set off to put its load down.
            return self._persist(
                members,
                lambda: self._squad.lead(members, goal.skill, self._persist(members, attempt)),
            )
        request = SkillRequest(goal.skill, (*(goal.at or (0.0, 0.0)), 0.0))
        step = f"run {goal.skill}" + (f" to {spelled(goal.at)}" if goal.at else "")
        return self._persist(members, partial(self._roam, members, request, goal.skill, step))

    def _persist(
        self, members: Sequence[str], attempt: Callable[[], Script[str | None]]
    ) -> Script[str]:
        """Try again after a failure or an outage. Returns why it was given up, or else ""."""
        team, squad = self._team, self._squad
        stops = failures = 0
        while True:
            activity, squad.activity = squad.activity, ""
            while any(team.trouble(name) or name in team.away for name in members):
                yield  # The mission ends if that lasts, since nobody is doing anything.
            squad.activity = activity
            try:
                return (yield from attempt()) or ""
            except SkillFailed as failure:
                stops += failure.code is Code.STOPPED
                failures += failure.code is not Code.STOPPED or stops > EXCUSES
                if failures >= MAX_FAILURES or failure.code is Code.INVALID:
                    return str(failure) or failure.code.value

    def _search(self, members: Sequence[str], wanted: Sequence[Selector]) -> Script[None]:
        """It ends when the plan lacks nothing, or else when the robots have nowhere left to go."""
        label, color = _common(s.label for s in wanted), _common(s.color for s in wanted)
        request = SkillRequest("search", label=label, color=color)
        step = f"search for the {listed(map(str, wanted))}"
        try:
            yield from self._roam(members, request, step, step, lambda: not self._missing())
        except SkillFailed as failure:
            _LOG.warning("the %s failed: %s", step, failure)
            if failure.code is Code.STOPPED:
                return
        if self._missing():
            self._searches = MAX_SEARCHES

    def _roam(
        self,
        members: Sequence[str],
        request: SkillRequest,
        activity: str,
        step: str,
        until: Callable[[], bool] | None = None,
    ) -> Script[None]:
        """With `until`, the members do not depend on one another."""
        squad = self._squad

        def script() -> Script[None]:
            plan = f"{listed(members)} will {step}, driving anywhere on the floor"
            yield from squad.escorts[members[0]].ask(plan)
            requests = dict.fromkeys(members, request)
            yield from squad.perform(requests, bound=not until, until=until or (lambda: False))

        self.roamers = members
        try:
            yield from squad.lead(members, activity, script())
        finally:
            self.roamers = ()

    def _missing(self) -> list[Selector]:
        """What the task names, and no robot has seen enough of."""
        lacking = {
            s.name if s.problem == MISSING else s.problem.removesuffix(f" {MISSING}")
            for s in self._agenda.plan.subtasks
            if s.problem.endswith(MISSING)
        }
        named = (kind for goal in self._task.goals for kind in (goal.what, goal.onto) if kind)
        return [kind for kind in dict.fromkeys(named) if str(kind) in lacking]


def _common(words: Iterable[str]) -> str:
    first, *others = set(words)
    return "" if others else first
