"""The rules of search and rescue, and its scoring. docs/sar.md states them."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

from piphen_ros.planning.charters.sar import CAPACITY, CARRIERS, HEAT, LOADS, REGION
from piphen_ros.scene.sighting import Fact, Sighting
from piphen_ros.scene.skills import SkillRequest
from piphen_ros.simulation.sar.fire import Cell, Fire
from piphen_ros.simulation.sar.ground import CELLS, Ground
from piphen_ros.simulation.sar.scenes import SAND, SIZE, WALKING_PACE, WATER, Scene

DEPOSIT = "deposit"
_REACH = 4
"""Of reservoirs and the deposit [cells]."""
_STRIDE = 20
"""Unit moves in one step of exploring, where agents teleport."""
_ROOMS = list(product((5, 15, 25), (5, 15, 25)))
_HEADINGS = [heading for heading in product((-1, 0, 1), repeat=2) if any(heading)]


@dataclass
class _Agent:
    """It has random numbers of its own, so that rival leaders meet the same luck."""

    cell: Cell
    rng: random.Random
    at: str = ""
    supplies: list[str] = field(default_factory=list)
    tour: list[Cell] = field(default_factory=list)


@dataclass
class _Person:
    cell: Cell
    radius: int
    spotted: bool = False
    safe: bool = False
    carriers: list[str] = field(default_factory=list)
    released: set[str] = field(default_factory=set)


class Sar:
    """One episode, as an `Arena`.

    Attributes:
        subtasks: All that earns credit, as an action or event and a name.
        credited: What has been done.
        named: The things that any action has named.
        actions: How many of each agent's have succeeded. Waiting at the deposit does not count.
    """

    def __init__(self, scene: Scene, agents: int, seed: int) -> None:
        self._scene, self._ground, rng = scene, Ground(scene.walls), random.Random(seed)
        self.agents = {
            f"agent{n}": _Agent(start, random.Random(f"{seed} {scene.deposit} {n}"))
            for n, start in enumerate(scene.starts[:agents], 1)
        }
        self.persons = {f"person{n}": _Person(*p) for n, p in enumerate(scene.persons, 1)}
        self.fires = {f"fire{n}": Fire.lit(b, rng) for n, b in enumerate(scene.fires, 1)}
        self.robots = list(self.agents)
        self._sites = {SAND: scene.sand, WATER: scene.water, DEPOSIT: scene.deposit}
        self._steps = 0
        self._known: set[str] = set()
        self.subtasks = {
            *product(("navigate", "use", "end"), self.fires),
            *product(("navigate", "get"), (fire.supply for fire in scene.fires)),
            *product(("spot", "navigate", "carry", "drop"), self.persons),
            ("navigate", DEPOSIT),
        }
        self.credited: set[tuple[str, str]] = set()
        self.named: set[str] = set()
        self.actions = Counter[str]()
        self._spot()

    def observe(self, robot: str) -> list[Sighting]:
        """See `Arena`. A region is unknown until it is seen to burn."""
        agent, facts = self.agents[robot], list[Fact]()
        seen = [
            _sighting(tag, "site", cell, [("deposit" if tag == DEPOSIT else "reservoir", tag)])
            for tag, cell in self._sites.items()
        ]
        for tag, fire, cell in self._regions():
            level = fire.level(cell)
            visible = not self._steps or self._ground.clear(agent.cell, cell)
            if visible and (level or tag in self._known):
                self._known.add(tag)
                state = [("needs", tag, fire.supply), (HEAT[level], tag)]
                seen.append(_sighting(tag, REGION, cell, state))
                facts.append(("sees", robot, tag))
        for tag, person in self.persons.items():
            if person.spotted and self._ground.clear(agent.cell, person.cell):
                seen.append(_sighting(tag, "person", person.cell, [("safe", tag)] * person.safe))
            facts += [("carrying", robot, tag), ("burdened", robot)] * (robot in person.carriers)
        facts += [("at", robot, agent.at)] * bool(agent.at)
        facts += [(LOADS[len(agent.supplies)], robot)]
        facts += [("holds", robot, supply) for supply in agent.supplies]
        return [*seen, _sighting(robot, "agent", agent.cell, facts)]

    def act(self, orders: Mapping[str, SkillRequest]) -> dict[str, bool]:
        """See `Arena`. Agents act in order, and then the world advances."""
        skills = {"navigate": self._navigate, "explore": self._explore, "get": self._get}
        skills |= {"use": self._use, "carry": self._carry, "drop": self._drop, "clear": self._clear}
        outcomes = {}
        for robot in filter(orders.__contains__, self.robots):
            skill, tag = orders[robot].skill, orders[robot].object_id
            outcomes[robot] = skills[skill](robot, tag)
            name = "" if skill == "explore" else tag.partition("_")[0]
            self.named.add(name)
            if outcomes[robot] and (skill != "drop" or self.persons[tag].safe):
                self.credited.add((skill, name))
            self._spot()
        for robot in filter(outcomes.get, outcomes):
            order = orders[robot]
            self.actions[robot] += order.skill != "drop" or self.persons[order.object_id].safe
        self._steps += 1
        for name, fire in self.fires.items():
            fire.step()
            if not any(fire.levels.values()):
                self.credited.add(("end", name))
        for person in self.persons.values():
            if len(person.carriers) == CARRIERS:
                person.cell = self.agents[person.carriers[0]].cell
        return outcomes

    def _regions(self) -> Iterator[tuple[str, Fire, Cell]]:
        for name, fire in self.fires.items():
            yield from ((f"{name}_{n}", fire, cell) for n, cell in enumerate(fire.regions, 1))

    def _near(self, robot: str, cell: Cell, radius: float) -> bool:
        here = self.agents[robot].cell
        return math.dist(here, cell) <= radius and self._ground.clear(here, cell)

    def _spot(self) -> None:
        for tag, person in self.persons.items():
            if any(self._near(robot, person.cell, person.radius) for robot in self.agents):
                person.spotted = True
                self.credited.add(("spot", tag))

    def _free(self, cell: Cell) -> bool:
        others = [a.cell for a in self.agents.values()] + [p.cell for p in self.persons.values()]
        return cell in CELLS and cell not in self._sites.values() and cell not in others

    def _navigate(self, robot: str, tag: str) -> bool:
        agent = self.agents[robot]
        walking = bool(self._scene.walls)  # A walker learns that a region is out by seeing it.
        goals = {t: (cell, 0) for t, fire, cell in self._regions() if walking or fire.level(cell)}
        goals |= {tag: (cell, _REACH) for tag, cell in self._sites.items()}
        goals |= {tag: (p.cell, _REACH) for tag, p in self.persons.items() if p.spotted}
        if tag not in goals:
            return False
        goal, reach = goals[tag]
        if walking:
            self._walk(agent, goal)
            agent.at = tag if self._near(robot, goal, reach) else ""
            return True
        if agent.cell != goal:
            around = product(range(goal[0] - 2, goal[0] + 3), range(goal[1] - 2, goal[1] + 3))
            agent.cell = min(filter(self._free, around), key=lambda cell: math.dist(cell, goal))
        agent.at = tag
        return True

    def _walk(self, agent: _Agent, goal: Cell) -> None:
        for _ in range(WALKING_PACE):
            agent.cell = self._ground.toward(agent.cell, goal)

    def _explore(self, robot: str, _: str) -> bool:
        agent = self.agents[robot]
        agent.at = ""
        if self._scene.walls:
            rooms = agent.tour = agent.tour or agent.rng.sample(_ROOMS, len(_ROOMS))
            goal = min(rooms, key=lambda room: math.dist(room, agent.cell) // 5)
            self._walk(agent, goal)
            if self._near(robot, goal, _REACH):
                for other in self.agents.values():
                    other.tour = [room for room in other.tour if room != goal]
            return True
        dx, dy = agent.rng.choice(list(self._headings(agent.cell)))
        moves = [move for move in ((dx, 0), (0, dy)) if any(move)]
        start = agent.cell
        for x, y in moves * (_STRIDE // len(moves)):
            if self._free(cell := (agent.cell[0] + x, agent.cell[1] + y)):
                agent.cell = cell
                self._spot()
        return agent.cell != start

    def _headings(self, cell: Cell) -> Iterator[Cell]:
        """Those that keep three quarters of a stride on the grid."""
        for dx, dy in _HEADINGS:
            length = _STRIDE // (abs(dx) + abs(dy))
            ends = (
                min(max(at + d * length, 0), SIZE) for at, d in zip(cell, (dx, dy), strict=True)
            )
            kept = sum(abs(end - at) for end, at in zip(ends, cell, strict=True))
            if kept >= 0.75 * _STRIDE:
                yield dx, dy

    def _burdened(self, robot: str) -> bool:
        return any(robot in person.carriers for person in self.persons.values())

    def _get(self, robot: str, tag: str) -> bool:
        supplies = self.agents[robot].supplies
        room = len(supplies) < CAPACITY and not self._burdened(robot)
        if able := room and self._near(robot, self._sites[tag], _REACH):
            supplies.append(tag)
        return able

    def _clear(self, robot: str, _: str) -> bool:
        self.agents[robot].supplies.clear()
        return not self._burdened(robot)

    def _use(self, robot: str, tag: str) -> bool:
        agent = self.agents[robot]
        fire, region = next((fire, cell) for name, fire, cell in self._regions() if name == tag)
        in_reach = self._scene.walls or math.dist(agent.cell, fire.origin) <= fire.reach
        if not (in_reach and fire.level(region) and fire.supply in agent.supplies):
            return False
        agent.supplies.remove(fire.supply)
        return fire.douse(agent.cell)

    def _carry(self, robot: str, tag: str) -> bool:
        person = self.persons[tag]
        wanted = len(person.carriers) < CARRIERS and not person.safe and not self._burdened(robot)
        if able := wanted and self._near(robot, person.cell, person.radius):
            person.carriers.append(robot)
            self.agents[robot].supplies.clear()
        return able

    def _drop(self, robot: str, tag: str) -> bool:
        """A carrier at the deposit that waits for the other has not failed."""
        person, deposit = self.persons[tag], self._sites[DEPOSIT]
        if robot not in person.carriers or not self._near(robot, deposit, _REACH):
            return person.safe and robot in person.released
        if all(self._near(carrier, deposit, _REACH) for carrier in person.carriers):
            person.released.add(robot)
        if len(person.released) == CARRIERS:
            person.cell, person.safe, person.carriers = deposit, True, []
        return True


def _sighting(tag: str, label: str, cell: Cell, facts: list[Fact]) -> Sighting:
    return Sighting.of(tag, label, (*cell, 0.0), facts)
