"""Planning in any PDDL domain: jobs, and one robot's plan for some."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple, Protocol

from piphen_ros.planning import pddl
from piphen_ros.scene.sighting import Beliefs, Fact, Sighting

ROBOT = "?robot"
"""In a goal, whichever robot has the job."""
NAVIGATE = "navigate"
"""The one action that may take more than a step."""
SHORTEST = "astar(blind())"
"""The search that suits a job's few things. With shortest plans, replanning cannot dither."""

type Travel = Callable[[Sighting, Sighting], int]
"""The steps that NAVIGATE takes from one thing to another, 1 or more."""


def teleport(_start: Sighting, _end: Sighting) -> int:
    """The `Travel` of a world in which every way takes one step."""
    return 1


@dataclass(frozen=True)
class Job:
    """A goal that one robot can reach.

    Attributes:
        name: It stays the same from step to step.
        goal: What must become true.
        things: The tags of all that the plan may involve.
        robot: The only one that can do it, if there is such a one.
        batch: A robot plans two jobs together if they share this.
        team: Jobs that share this need different robots.
        joint: None of its team's jobs can end before the others, so none is begun early.
        patience: In how many steps it gets harder. A robot does its least patient job first.
        due: In how many steps it should be done.
        tentative: It is a search or depends on one, so nobody is held to it.
        chore: It is for robots with nothing else to do, and is not counted as work.
    """

    name: str
    goal: tuple[Fact, ...]
    things: tuple[str, ...]
    robot: str = ""
    batch: str = ""
    team: str = ""
    joint: bool = False
    patience: float = math.inf
    due: float = math.inf
    tentative: bool = False
    chore: bool = False


class Charter(Protocol):
    """All that a campaign is told of its domain.

    Attributes:
        domain: Its types are `robot` and `thing`. An action's first parameter is the robot, and
            its second is the thing that the order names.
        travel: From the map, which holds nothing that has to be found.
        even: Whether equal counts of jobs matter more than an early end.
    """

    domain: pddl.Domain
    travel: Travel
    even: bool

    def jobs(self, beliefs: Beliefs, robots: Sequence[str]) -> list[Job]:
        """What is still to be done. It is called once in each step."""

    def expect(self, beliefs: Beliefs, robot: str, jobs: Sequence[Job]) -> Iterable[Fact]:
        """What nobody sees, but will be true when a robot comes to these jobs."""


class Course(NamedTuple):
    """A robot's plan.

    Attributes:
        actions: Each with its arguments after the robot.
        steps: How long they take.
        stops: The known things that it goes to, in order.
    """

    actions: tuple[Fact, ...] = ()
    steps: int = 0
    stops: tuple[Sighting, ...] = ()


def plan(charter: Charter, beliefs: Beliefs, robot: str, jobs: Sequence[Job]) -> Course | None:
    """The shortest way for a robot to do some jobs, or None if it has none."""
    names = [robot, *dict.fromkeys(tag for job in jobs for tag in job.things)]
    numbers = {name: number for number, name in enumerate(names)} | {ROBOT: 0}
    words = _words(charter.domain)

    def numbered(facts: Iterable[Fact]) -> frozenset[pddl.Fact]:
        kept = (f for f in facts if f[0] in words and all(tag in numbers for tag in f[1:]))
        return frozenset((name, *(numbers[tag] for tag in tags)) for name, *tags in kept)

    facts = [fact for name in names if name in beliefs for fact in beliefs[name].facts]
    start = numbered([*facts, *charter.expect(beliefs, robot, jobs)])
    goal = frozenset((f[0], *(numbers[tag] for tag in f[1:])) for job in jobs for f in job.goal)
    if not (found := _solve(charter.domain, len(names), start, goal)):
        return None
    actions = tuple((name, *(names[n] for n in rest)) for name, _, *rest in found)
    stops = tuple(beliefs[to] for name, to, *_ in actions if name == NAVIGATE and to in beliefs)
    ways = sum(charter.travel(*way) - 1 for way in pairwise((beliefs[robot], *stops)))
    return Course(actions, len(actions) + ways, stops)


@cache
def _words(domain: pddl.Domain) -> frozenset[str]:
    return frozenset(re.findall(r"\(\s*([\w-]+)", domain.text))


@lru_cache(maxsize=4096)
def _solve(
    domain: pddl.Domain, count: int, start: frozenset[pddl.Fact], goal: frozenset[pddl.Fact]
) -> list[pddl.Fact] | None:
    """Things are only numbers here, so one run of the planner serves all problems of one shape."""
    objects = {"robot": [0], "thing": list(range(1, count))}
    return pddl.solve(domain, objects, sorted(start), sorted(goal))
