"""A mission in any PDDL domain. docs/campaigns.md says what it shares with the table's."""

from collections import Counter
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from piphen_ros.brain.progress import TaskResult
from piphen_ros.brain.setbacks import MAX_FAILURES
from piphen_ros.brain.team import Roster
from piphen_ros.planning.jobs import NAVIGATE, Charter, Course, Job, plan
from piphen_ros.planning.rota import Rota, Standing, share
from piphen_ros.scene.graph import SemanticGraph
from piphen_ros.scene.sighting import Beliefs, beliefs
from piphen_ros.scene.skills import SkillRequest, SkillResult


class _Decision(NamedTuple):
    """Each robot's next order with the name of its job, and all the jobs that are open."""

    orders: dict[str, tuple[str, SkillRequest]]
    jobs: list[Job]


@dataclass
class _Errand:
    """An order for a job. `stale` is its robot's last graph from before the order ended."""

    job: str
    outcome: Future[SkillResult]
    stale: SemanticGraph | None = None


class Campaign:
    """Shares out a charter's jobs, and orders each robot's next action.

    Every plan is made afresh after each action, so surprises need no handling of their own.
    No method blocks.
    """

    def __init__(self, charter: Charter, team: Roster) -> None:
        self._charter, self._team = charter, team
        self._errands: dict[str, _Errand] = {}
        self._thought: Future[_Decision] | None = None
        self._held: dict[str, list[str]] = {}
        self._begun: dict[str, str] = {}
        self._failures = Counter[tuple[str, str]]()

    def step(self) -> TaskResult | None:
        """Plan and dispatch. Returns the result once no robot has anything left to do."""
        team = self._team
        if self._thought is None:
            self._debrief()
            self._thought = team.link.think(partial(self._decide, beliefs(team.world), team.able))
        if not self._thought.done():
            return None
        (orders, jobs), self._thought = self._thought.result(), None
        for robot, (job, request) in orders.items():
            if robot not in self._errands:
                self._send(robot, job, request)
        if self._errands:
            return None
        left = tuple(job.name for job in jobs)
        message = f"no robot can do: {', '.join(left)}" if left else "nothing is left to do"
        return TaskResult(not left, message, failures=left)

    def _send(self, robot: str, job: str, request: SkillRequest) -> None:
        errand = self._errands[robot] = _Errand(job, self._team.send(robot, request)[1])

        def ended(_: object) -> None:
            errand.stale = self._team.graphs[robot]

        errand.outcome.add_done_callback(ended)

    def _debrief(self) -> None:
        """A robot gets no further order until its graph shows what came of the last."""
        for robot, errand in list(self._errands.items()):
            if self._team.trouble(robot):
                del self._errands[robot]
            elif errand.stale and errand.stale is not self._team.graphs[robot]:
                self._failures[robot, errand.job] += not errand.outcome.result().success
                del self._errands[robot]

    def _decide(self, world: Beliefs, robots: Sequence[str]) -> _Decision:
        jobs = self._charter.jobs(world, robots)
        work, orders = self._assign(world, robots, jobs), {}
        self._held = {
            robot: [job.name for job in mine if not (job.tentative or job.joint)]
            for robot, mine in work.items()
        }
        for robot, mine in work.items():
            if mine and (course := plan(self._charter, world, robot, mine)):
                self._begun |= {job.name: robot for job in mine if not job.chore}
                skill, tag, *_ = course.actions[0]
                thing = world.get(tag, world[robot])
                orders[robot] = mine[0].name, SkillRequest(skill, thing.position, object_id=tag)
        return _Decision(orders, jobs)

    def _assign(
        self, world: Beliefs, robots: Sequence[str], jobs: Sequence[Job]
    ) -> dict[str, list[Job]]:
        """What each robot works on in this step. Those that can be spared search, or do chores."""
        charter = self._charter
        barred = {pair for pair, count in self._failures.items() if count >= MAX_FAILURES}
        standings = {robot: self._standing(world, robot, jobs, barred) for robot in robots}
        taken = {job for standing in standings.values() for job in standing.jobs}
        vacant = [job for job in jobs if job not in taken and not job.robot]
        rota = share(charter, world, [job for job in vacant if not job.chore], standings, barred)
        work = {robot: list(standings[robot].jobs) or _next(robot, rota) for robot in robots}
        if searches := [job for job in jobs if job.tentative and job.chore]:
            for robot, mine in work.items():
                spare = mine and not standings[robot].jobs and _has_slack(robot, rota)
                if not mine or (spare and _sets_off(plan(charter, world, robot, mine))):
                    work[robot] = [job for job in searches if (robot, job.name) not in barred][:1]
        if idle := {robot: Standing() for robot in robots if not work[robot]}:
            chores = _nearest(world, [job for job in vacant if job.chore], idle, barred)
            rota = share(charter, world, chores, idle, barred)
            work |= {robot: list(mine)[:1] for robot, mine in rota.items()}
        return work

    def _standing(
        self, world: Beliefs, robot: str, jobs: Sequence[Job], barred: set[tuple[str, str]]
    ) -> Standing:
        """A robot keeps the jobs that it has begun, for as long as it has a plan for them."""
        allowed = {job.name: job for job in jobs if (robot, job.name) not in barred}
        held = (allowed[name] for name in self._held.get(robot, ()) if name in allowed)
        mine = [job for job in allowed.values() if job.robot == robot]
        mine = mine or [job for job in held if not job.robot]
        course = plan(self._charter, world, robot, mine) if mine else None
        begun = list(self._begun.values()).count(robot)
        return Standing(mine, course, begun) if course else Standing(begun=begun)


def _next(robot: str, rota: Rota) -> list[Job]:
    """The first job or batch of a robot's rota, unless it would only wait there for a partner."""
    if not (mine := rota[robot]):
        return []
    first, *later = mine
    queued = (pair for theirs in rota.values() for pair in list(theirs.items())[1:])
    partners = (end for job, end in queued if job.team == first.team)
    if first.joint and not first.tentative and max(partners, default=0) > mine[first]:
        return []
    return [first, *(job for job in later[:1] if first.batch and job.batch == first.batch)]


def _has_slack(robot: str, rota: Rota) -> bool:
    """Whether a step's delay would neither put off the team's end nor let a job get harder."""
    last = max(end for theirs in rota.values() for end in theirs.values())
    return all(end < min(job.patience, last) for job, end in rota[robot].items())


def _sets_off(course: Course | None) -> bool:
    """Whether a robot would leave its place anyway, and so loses nothing by straying."""
    return course is not None and course.actions[0][0] == NAVIGATE


def _nearest(
    world: Beliefs, chores: Sequence[Job], robots: Collection[str], barred: set[tuple[str, str]]
) -> list[Job]:
    """A chore for each robot. To schedule them all would cost far more than it saves."""
    left, chosen = list(chores), []
    for robot in robots:
        here = world[robot]
        left.sort(key=lambda job: here.distance(world.get(job.things[0], here).position))
        chosen += [job for job in left if (robot, job.name) not in barred and job not in chosen][:1]
    return chosen
