"""The baseline for search and rescue: a greedy script on the same fused graphs."""

from piphen_ros.brain.progress import TaskResult
from piphen_ros.brain.team import Roster
from piphen_ros.planning.charters.sar import CARRIERS, REGION, heat, load
from piphen_ros.planning.jobs import Travel
from piphen_ros.scene.sighting import Beliefs, Sighting, beliefs
from piphen_ros.scene.skills import SkillRequest
from piphen_ros.simulation.sar.world import DEPOSIT


class Script:
    """A free agent takes the hottest region that nobody has, or else rescues, or else explores.

    Args:
        persons: The tags of those who are missing.
        units: An agent loads at least this many, and more if its region shows more.
        travel: What the campaign is given too.
        team: Knows and reaches the agents.
    """

    def __init__(self, persons: list[str], units: int, travel: Travel, team: Roster) -> None:
        self._persons, self._units, self._travel, self._team = persons, units, travel, team
        self._claims: dict[str, str] = {}

    def step(self) -> TaskResult | None:
        """See `Leader`."""
        world = beliefs(self._team.world)
        burning = [thing for thing in world.values() if thing.label == REGION and heat(thing)]
        lost = [tag for tag in self._persons if tag not in world]
        waiting = [world[t] for t in self._persons if t in world and not world[t].has("safe")]
        if not (burning or lost or waiting):
            return TaskResult(success=True, message="done")
        wanted = [*sorted(burning, key=heat, reverse=True), *waiting]
        self._claims = {robot: t for robot, t in self._claims.items() if world[t] in wanted}
        # A rescue that has begun is manned first, or two lone carriers would wait for ever.
        waiting.sort(key=lambda person: person.tag not in self._claims.values())
        for thing in [*wanted[: len(burning)], *waiting]:
            self._man(world, thing)
        for robot in self._team.able:
            if robot in self._claims:
                skill, tag = self._next(world[robot], world[self._claims[robot]])
                self._team.send(robot, SkillRequest(skill, object_id=tag))
            elif lost:
                self._team.send(robot, SkillRequest("explore"))
        return None

    def _man(self, world: Beliefs, thing: Sighting) -> None:
        """Those that hold the right supply come first, then those nearest to their first stop."""
        supply = next(iter(thing.related("needs")), "")
        stop = world.get(supply, thing)
        free = [world[robot] for robot in self._team.able if robot not in self._claims]
        free.sort(key=lambda o: (supply not in o.related("holds"), self._travel(o, stop)))
        missing = (1 if supply else CARRIERS) - list(self._claims.values()).count(thing.tag)
        self._claims |= {agent.tag: thing.tag for agent in free[:missing]}

    def _next(self, agent: Sighting, thing: Sighting) -> tuple[str, str]:
        def at(place: str, skill: str, tag: str) -> tuple[str, str]:
            return (skill, tag) if place in agent.related("at") else ("navigate", place)

        if thing.label != REGION:
            place, skill = (DEPOSIT, "drop") if agent.has("burdened") else (thing.tag, "carry")
            return at(place, skill, thing.tag)
        (supply,) = thing.related("needs")
        if load(agent) and supply not in agent.related("holds"):
            return "clear", supply
        filling = supply in agent.related("at") and load(agent) < max(self._units, heat(thing))
        if filling or not load(agent):
            return at(supply, "get", supply)
        return at(thing.tag, "use", thing.tag)
