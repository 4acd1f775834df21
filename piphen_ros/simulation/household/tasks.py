"""The household tasks: their seeded layouts, and the checker of the final state."""

import math
import random
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from piphen_ros.backends.ai2thor import STATES
from piphen_ros.scene.files import Section
from piphen_ros.scene.pose import Vec2
from piphen_ros.simulation.household.room import DEPTH, FLOOR, WIDTH, Room, Thing

_SURFACES = {"CounterTop", "DiningTable", "SinkBasin", "Sofa", "ArmChair", "Desk", "Shelf"}
_STORES = {"Fridge", "Drawer", "Cabinet"}
_SHUT_AWAY = 0.15
"""The chance that an item starts behind a door."""
_FLAGS = {
    name: (ability, name == yes) for ability, (_, yes, no) in STATES.items() for name in (yes, no)
}


class Chore(Section):
    """One task. Lists of types are parted by spaces, and each means every object of the type.

    Attributes:
        say: The instruction.
        room: Where it is given.
        more: Objects besides the room's own.
        source: If it is given, all that is to be moved starts there, and nothing else does.
        put: What must end in each type of receptacle.
        closest: Whether that must be the one closest to where the object started.
        tidy: What must end in a proper place other than the source.
        make: What must end in each state.
    """

    say: str
    room: str = "kitchen"
    more: str = ""
    source: str = ""
    put: dict[str, str] = Field(default_factory=dict)
    closest: bool = False
    tidy: str = ""
    make: dict[str, str] = Field(default_factory=dict)


class _Furnishing(Section):
    fixtures: str
    items: str


class Catalogue(Section):
    """tasks.yaml. Its tasks are in MAP-THOR's four groups, from explicit to vague."""

    rooms: dict[str, _Furnishing]
    abilities: dict[str, str]
    proper: dict[str, str]
    tasks: list[list[Chore]]
    reworded: list[str]


@cache
def catalogue() -> Catalogue:
    """The one that ships."""
    return Catalogue.load(Path(__file__).with_name("tasks.yaml"))


class Subtask(NamedTuple):
    """A condition on one object: whether it holds, and the agent that last worked on it."""

    met: bool
    agent: int | None


class Trial:
    """A task in one layout, in which none of its conditions holds at first."""

    def __init__(self, chore: Chore, seed: int, agents: int) -> None:
        self._chore, self._rng = chore, random.Random(f"{chore.say} {seed}")
        self._places = {k: {place} for place, kinds in chore.put.items() for k in kinds.split()}
        for kinds, places in catalogue().proper.items():
            tidied = set(kinds.split()) & set(chore.tidy.split())
            self._places |= {kind: set(places.split()) - {chore.source} for kind in tidied}
        things = self._furnish()
        self._first = {t: (t.parent, t.position, t.states.copy()) for t in things}
        self.room = Room(things, self._rng.sample(FLOOR[::26], 5)[:agents])

    def subtasks(self) -> Iterator[Subtask]:
        """The task's conditions, as things stand."""
        things = self.room.things.values()
        for kind, places in self._places.items():
            found = [thing for thing in things if thing.kind == kind]
            yield from [Subtask(met=False, agent=None)] * (not found)
            for thing in found:
                yield Subtask(self._placed(thing, places), thing.changed_by.get("pickupable"))
        for state, kinds in self._chore.make.items():
            ability, flag = _FLAGS[state]
            for thing in (thing for thing in things if thing.kind in kinds.split()):
                yield Subtask(thing.states[ability] == flag, thing.changed_by.get(ability))

    def undisturbed(self) -> bool:
        """Whether all that the task does not ask for is as it was, doors included."""
        for thing, (parent, _, states) in self._first.items():
            asked = dict(_FLAGS[s] for s, k in self._chore.make.items() if thing.kind in k.split())
            moved = thing.parent is not parent and thing.kind not in self._places
            if moved or thing.states | asked != states | asked:
                return False
        return True

    def _placed(self, thing: Thing, places: set[str]) -> bool:
        options = [other for other in self._first if other.kind in places]
        if self._chore.closest:
            options = [min(options, key=lambda o: math.dist(o.position, self._first[thing][1]))]
        return thing.parent in options

    def _furnish(self) -> list[Thing]:
        chore, rng, furnishing = self._chore, self._rng, catalogue().rooms[self._chore.room]
        kinds = f"{furnishing.fixtures} {furnishing.items} {chore.more}".split()
        things = [self._thing(kind, number) for number, kind in enumerate(kinds)]
        fixtures = [thing for thing in things if thing.kind in furnishing.fixtures.split()]
        for slot, thing in enumerate(rng.sample(fixtures, len(fixtures))):
            thing.spot = _along_walls((slot + rng.uniform(0, 0.3)) / len(fixtures))
        floor = Thing("Floor", "Floor", (WIDTH / 2, DEPTH / 2), receptacle=True)
        for item in (thing for thing in things if thing not in fixtures):
            item.states["pickupable"] = False
            allowed = _STORES if rng.random() < _SHUT_AWAY else _SURFACES
            allowed = allowed - self._places.get(item.kind, set()) - {chore.source}
            if chore.source and item.kind in self._places:
                allowed = {chore.source}
            options = [thing for thing in (*fixtures, floor) if thing.kind in allowed]
            item.parent = rng.choice(options or [floor])
            spread = 1.5 if item.parent is floor else 0.15
            item.spot = rng.uniform(-spread, spread), rng.uniform(-spread, spread)
        return [*things, floor]

    def _thing(self, kind: str, number: int) -> Thing:
        able = [name for name, kinds in catalogue().abilities.items() if kind in kinds.split()]
        thing = Thing(kind, f"{kind}|{number}", (0.0, 0.0), receptacle="receptacle" in able)
        thing.states = {ability: False for ability in able if ability in STATES}
        for state, kinds in self._chore.make.items():
            if kind in kinds.split():
                ability, flag = _FLAGS[state]
                thing.states[ability] = not flag
        return thing


def _along_walls(share: float) -> Vec2:
    """The point that is a share of the way round the room."""
    far, way = divmod(2 * share * (WIDTH + DEPTH), WIDTH + DEPTH)
    x, z = min(way, WIDTH), max(way - WIDTH, 0.0)
    return (WIDTH - x, DEPTH - z) if far else (x, z)
