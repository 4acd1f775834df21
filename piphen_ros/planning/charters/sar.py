"""Search and rescue as jobs: those that each fire's forecast calls for, and two for a person."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from piphen_ros.pipn.fire import HORIZON, Outlook, Report
from piphen_ros.planning.jobs import ROBOT, SHORTEST, Job, Travel
from piphen_ros.planning.pddl import Domain
from piphen_ros.scene.sighting import Beliefs, Fact, Sighting

REGION = "region"
HEAT = ("out", "low", "medium", "high")
LOADS = ("load0", "load1", "load2", "load3")
CAPACITY, CARRIERS = len(LOADS) - 1, 2
_OVERLAP = 3.0
"""The patches of regions that are closer than this overlap [cells]."""

type Forecaster = Callable[[Mapping[str, Report]], Mapping[str, Outlook]]
"""Called once in each step, with all the regions that are known."""


def heat(region: Sighting) -> int:
    """A region's level, from 0 to 3."""
    return next(level for level, name in enumerate(HEAT) if region.has(name))


def load(robot: Sighting) -> int:
    """How many units a robot holds."""
    return next(units for units, name in enumerate(LOADS) if robot.has(name))


class SarCharter:
    """A `Charter`. The forecast sets each fire's urgency, its count of robots and their loads.

    Args:
        persons: The tags of those who are missing.
        travel: As in `Charter`.
        forecaster: Of the fires.
    """

    domain = Domain.shipped("sar", SHORTEST)
    even = False

    def __init__(self, persons: Sequence[str], travel: Travel, forecaster: Forecaster) -> None:
        self.travel, self._persons, self._forecaster = travel, persons, forecaster
        self._found: dict[str, None] = {}
        self._forecast: Mapping[str, Outlook] = {}

    def jobs(self, beliefs: Beliefs, robots: Sequence[str]) -> list[Job]:
        """See `Charter`."""
        watched = {tag for robot in robots for tag in beliefs[robot].related("sees")}
        regions = [thing for thing in beliefs.values() if thing.label == REGION]
        reports = {r.tag: Report(r.position[:2], heat(r), r.tag in watched) for r in regions}
        self._forecast = self._forecaster(reports)
        contained = [r for r in regions if self._forecast[r.tag].spreads_in]
        # Until a fire spreads past its hottest region, dousing that also puts out its fringe.
        seats = (
            region
            for region in filter(heat, regions)
            if not any(
                heat(other) > heat(region) and other.distance(region.position) < _OVERLAP
                for other in contained
            )
        )
        fires = [job for region in seats for job in self._dousings(beliefs, robots, region)]
        return [*fires, *self._rescues(beliefs, robots)]

    def expect(self, beliefs: Beliefs, robot: str, jobs: Sequence[Job]) -> Iterator[Fact]:
        """See `Charter`. A robot that has left the reservoir uses what it has before it returns."""
        agent, delay = beliefs[robot], 0
        here = agent
        for job in jobs:
            if not job.batch:
                yield from (("lost", tag) for tag in job.things if tag not in beliefs)
                continue
            region, reservoir = (beliefs[tag] for tag in job.things)
            (levels, spreads_in), held = self._forecast[region.tag], _held(agent, reservoir)
            if held and reservoir.tag not in agent.related("at"):
                units = min(max(levels[min(self.travel(here, region), HORIZON - 1)], 1), held)
            else:
                trip = self._trip(agent, reservoir, region)
                delay += trip if here is agent else self.travel(here, region)
                # Each further unit is a step's delay, in which the fire may outgrow it.
                arrivals = ((n, min(delay + max(n - held, 0), HORIZON - 1)) for n in (1, 2))
                units = next((n for n, step in arrivals if levels[step] <= n), CAPACITY)
                if spreads_in <= delay and self.travel(reservoir, region) > 1:
                    units = CAPACITY  # There is more to douse, and a second trip is long.
                delay += 2 * units - min(held, units)
            here = region
            yield f"takes{units}", region.tag

    def _trip(self, agent: Sighting, reservoir: Sighting, region: Sighting) -> int:
        """The steps of travel to a region, by way of the reservoir if the robot needs it."""
        if reservoir.tag in agent.related("at") or _held(agent, reservoir):
            return self.travel(agent, region)
        return self.travel(agent, reservoir) + self.travel(reservoir, region)

    def _dousings(self, beliefs: Beliefs, robots: Sequence[str], region: Sighting) -> Iterator[Job]:
        """A second robot goes too if the fire will have spread before any can be there."""
        tag, (supply,) = region.tag, region.related("needs")
        (levels, spreads_in), reservoir = self._forecast[tag], beliefs[supply]
        worse = (step for step, level in enumerate(levels) if level > heat(region))
        job = Job(tag, (("doused", tag),), (tag, supply), batch=supply, team=tag, due=spreads_in)
        job = replace(job, patience=min(next(worse, HORIZON), spreads_in or HORIZON))
        yield job
        arrivals = [
            self._trip(beliefs[r], reservoir, region) + CAPACITY - _held(beliefs[r], reservoir)
            for r in robots
        ]
        if len(robots) > 1 and 0 < spreads_in <= min(arrivals):
            yield replace(job, name=f"{tag} backup")

    def _rescues(self, beliefs: Beliefs, robots: Sequence[str]) -> Iterator[Job]:
        """No more persons at once than there are pairs, or each robot might wait for another."""
        deposit = next(tag for tag, thing in beliefs.items() if thing.has("deposit"))
        self._found |= dict.fromkeys(tag for tag in self._persons if tag in beliefs)
        lost = [tag for tag in self._persons if tag not in self._found]
        waiting = [tag for tag in self._found if not beliefs[tag].has("safe")]
        for tag in [*waiting, *lost][: max(len(robots) // CARRIERS, 1)]:
            carriers = [robot for robot in robots if tag in beliefs[robot].related("carrying")]
            for n, robot in enumerate([*[""] * (CARRIERS - len(carriers)), *carriers]):
                goal, things, name = (("delivered", ROBOT, tag),), (tag, deposit), f"{tag} {n}"
                yield Job(name, goal, things, robot, team=tag, joint=True, tentative=tag in lost)
        for tag in lost[:1]:
            yield Job(f"find {tag}", (("found", tag),), (tag,), tentative=True, chore=True)


def _held(agent: Sighting, reservoir: Sighting) -> int:
    return load(agent) * (reservoir.tag in agent.related("holds"))
