"""Which robot gets which of a charter's jobs, by the allocator's beam search."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate, pairwise, product
from typing import NamedTuple

import numpy as np

from piphen_ros.planning.allocation import PICK_SECONDS, PLACE_SECONDS, best_orders
from piphen_ros.planning.jobs import Charter, Course, Job, plan
from piphen_ros.scene.pose import Array
from piphen_ros.scene.sighting import Beliefs, Sighting

_STEP = PICK_SECONDS + PLACE_SECONDS
"""The allocator adds this time to every move, so it stands for a job's last step [s]."""
_LONG = 100
"""More steps than any job takes."""
_LATENESS = 2
"""A step by which a job is overdue weighs as much as this many at the end of all the work."""


class Standing(NamedTuple):
    """The jobs that a robot is on, its plan for them, and how many jobs it has begun."""

    jobs: Sequence[Job] = ()
    course: Course = Course()
    begun: int = 0


type Rota = dict[str, dict[Job, int]]
"""Each robot's jobs in order, with the steps from now until each is done."""


def share(
    charter: Charter,
    beliefs: Beliefs,
    jobs: Sequence[Job],
    robots: Mapping[str, Standing],
    barred: Collection[tuple[str, str]] = (),
) -> Rota:
    """The rota that ends soonest with least overdue. It begins with the jobs that robots are on.

    Args:
        charter: The domain.
        beliefs: The world.
        jobs: Those that nobody is on. One that no free robot can do now is left out.
        robots: Who can work.
        barred: Robots, each with the name of a job that it must not get.
    """
    times, toll = _Times(charter, beliefs, jobs, robots, barred), _LONG * charter.even

    def cost(rota: Rota) -> tuple[float, int]:
        late = sum(max(end - job.due, 0) for ends in rota.values() for job, end in ends.items())
        counts = {r: robots[r].begun + len(rota[r]) - len(robots[r].jobs) for r in robots}
        ends = [max(rota[r].values(), default=0) + toll * counts[r] for r in robots]
        return max(ends, default=0) + _LATENESS * late, sum(end**2 for end in ends)

    return min(_rotas(times, robots, toll), key=cost) if robots else {}


def _rotas(times: "_Times", robots: Mapping[str, Standing], toll: int) -> Iterator[Rota]:
    """Those that the search ends with, if each job costs `toll` steps more than it takes."""
    jobs, crew = times.jobs, list(robots)
    # The search gives a move to each robot that is free, so one that is not needed gets a rest.
    rests = sum(not standing.jobs for standing in robots.values()) - len(jobs)
    count = len(jobs) + max(rests, 0) * bool(jobs)
    steps = np.full((count + len(crew), count), _LONG)
    for m, job in enumerate(jobs):
        steps[: len(jobs), m] = [times.following(first, job) for first in jobs]
        steps[count:, m] = [times.opening(robot, job) for robot in crew]
    legs = {
        (r, m): (m, count + m)
        for (r, robot), m in product(enumerate(crew), range(count))
        if (times.fit(robot, jobs[m]) if m < len(jobs) else not robots[robot].jobs)
    }
    after = [[(m - 1, False)] * (m > len(jobs)) for m in range(count)]
    clocks = (_STEP * (robots[name].course.steps + toll * robots[name].begun) for name in crew)
    starts = [(2 * count + r, clock, clock) for r, clock in enumerate(clocks)]
    drive = _as_drives(steps + toll)
    for order in best_orders(after, legs, drive, np.zeros(drive.shape, bool), starts):
        queues = ([jobs[m] for n, m in order if n == r and m < len(jobs)] for r in range(len(crew)))
        yield dict(zip(crew, map(times.ends, crew, queues), strict=True))


class _Times:
    """How many steps jobs take, from the plans of the robots that are free.

    Attributes:
        jobs: Those that some free robot has a plan for.
    """

    def __init__(
        self,
        charter: Charter,
        beliefs: Beliefs,
        jobs: Sequence[Job],
        robots: Mapping[str, Standing],
        barred: Collection[tuple[str, str]],
    ) -> None:
        self._charter, self._beliefs, self._robots, self._barred = charter, beliefs, robots, barred
        self._courses = {
            (robot, job): course
            for job, robot in product(jobs, robots)
            if not robots[robot].jobs and (robot, job.name) not in barred
            if (course := plan(charter, beliefs, robot, [job]))
        }
        ranked = sorted(self._courses, key=lambda pair: len(self._courses[pair].actions))
        # Whoever comes from another job has no head start, like the robot with most to do.
        self._novices = {job: robot for robot, job in ranked}
        self.jobs = [job for job in jobs if job in self._novices]
        self.following = cache(self._following)

    def fit(self, robot: str, job: Job) -> bool:
        """Whether a robot may get a job."""
        busy = bool(self._robots[robot].jobs) and (robot, job.name) not in self._barred
        return busy or (robot, job) in self._courses

    def opening(self, robot: str, job: Job) -> int:
        """The steps for a job that a robot does next."""
        held, course, _ = self._robots[robot]
        if job.team and any(job.team == other.team for other in held):
            return _LONG
        if (robot, job) in self._courses:
            return self._courses[robot, job].steps
        return self._afresh(job, (self._beliefs[robot], *course.stops)[-1])

    def ends(self, robot: str, queue: Sequence[Job]) -> dict[Job, int]:
        """When each of a robot's jobs is done, if it takes the least patient first."""
        held, course, _ = self._robots[robot]
        queue = sorted(queue, key=lambda job: job.patience)
        steps = [course.steps + self.opening(robot, job) for job in queue[:1]]
        steps += [self.following(*pair) for pair in pairwise(queue)]
        return dict.fromkeys(held, course.steps) | dict(zip(queue, accumulate(steps), strict=True))

    def _following(self, first: Job, second: Job) -> int:
        if first is second or (first.team and first.team == second.team):
            return _LONG
        robot = self._novices[first]
        course = self._courses[robot, first]
        batched = first.batch and first.batch == second.batch
        if both := batched and plan(self._charter, self._beliefs, robot, [first, second]):
            return max(both.steps - course.steps, 1)
        return self._afresh(second, (self._beliefs[robot], *course.stops)[-1])

    def _afresh(self, job: Job, start: Sighting) -> int:
        robot, travel = self._novices[job], self._charter.travel
        course = self._courses[robot, job]
        there = course.stops[:1]
        return course.steps + sum(travel(start, o) - travel(self._beliefs[robot], o) for o in there)


def _as_drives(steps: Array) -> Array:
    """The allocator's times between places: each job's start, each job's end, and each robot [s].

    The least that a job can take is its own leg, so that only the rest counts as waste.

    Args:
        steps: What each of J jobs takes after each job, and for each of R robots, shape (J + R, J).
    """
    count, least = steps.shape[1], steps.min(0, initial=2 * _LONG)
    drive = np.full((len(steps) + count,) * 2, np.inf)
    drive[count:, :count] = _STEP * (steps - least)
    drive[range(count), range(count, 2 * count)] = _STEP * (least - 1)
    return drive
