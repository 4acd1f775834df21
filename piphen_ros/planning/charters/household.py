"""Housework as jobs: one for each object that is wished for, and chores of search and shutting."""

from collections.abc import Iterator, Sequence

from piphen_ros.planning.charters.wishes import Reader, Wish
from piphen_ros.planning.jobs import ROBOT, SHORTEST, Job, Travel, teleport
from piphen_ros.planning.pddl import Domain
from piphen_ros.scene.sighting import Beliefs, Fact, Sighting


class HouseholdCharter:
    """A `Charter` for one instruction.

    Raises:
        NotUnderstood: If the reader cannot read it.
    """

    domain = Domain.shipped("household", SHORTEST)
    even = True

    def __init__(self, instruction: str, reader: Reader) -> None:
        self._recipes, self._classes = reader.read(instruction), reader.classes
        self.travel: Travel = teleport
        self._first: Beliefs = {}
        self._searched: set[str] = set()
        self._opened: set[str] = set()
        self._viewpoints: list[str] = []

    def jobs(self, beliefs: Beliefs, robots: Sequence[str]) -> list[Job]:
        """See `Charter`. Robots look around first, and open doors only if that is not enough."""
        self._first |= {tag: thing for tag, thing in beliefs.items() if tag not in self._first}
        self._searched.update(tag for tag, thing in beliefs.items() if thing.has("open"))
        self._searched.update(tag for robot in robots for tag in beliefs[robot].related("looked"))
        unsearched = [thing for tag, thing in beliefs.items() if tag not in self._searched]
        self._viewpoints = [thing.tag for thing in unsearched if thing.has("viewpoint")]
        shut = (thing for thing in unsearched if thing.has("closed") and not thing.has("on"))
        doors = [thing.tag for thing in shut if thing.has("receptacle")]
        holders = {tag: robot for robot in robots for tag in beliefs[robot].related("holding")}
        jobs, searches = list[Job](), list[Job]()
        for recipe in self._recipes:
            while recipe:
                stage = recipe[0]
                work = [job for wish in stage for job in self._work(wish, beliefs, holders)]
                search = [job for wish in stage for job in self._search(wish, doors)]
                jobs, searches = jobs + work, searches + search
                self._opened |= {o.tag for w in stage if w.state == "open" for o in self._meant(w)}
                if work or search:
                    break
                del recipe[0]  # A later stage may undo this one.
        needed = {tag for job in jobs for tag in job.things}
        needed |= {
            place for tag in needed if tag in beliefs for place in beliefs[tag].related("in")
        }
        ajar = (
            t for t, thing in beliefs.items() if thing.has("open") and self._first[t].has("closed")
        )
        shutting = [_chore("closed", tag) for tag in ajar if tag not in needed | self._opened]
        return list(dict.fromkeys([*jobs, *searches, *shutting]))

    def expect(self, beliefs: Beliefs, robot: str, jobs: Sequence[Job]) -> list[Fact]:
        """See `Charter`. Nothing changes by itself."""
        return []

    def _meant(self, wish: Wish) -> list[Sighting]:
        """As they were first seen, so that the choice stands while they are moved."""
        first = self._first
        sources = {tag for tag, thing in first.items() if thing.label in wish.sources}
        found = [thing for thing in first.values() if thing.label in wish.labels]
        found = [o for o in found if not wish.sources or sources.intersection(o.related("in"))]
        return found if wish.every else found[:1]

    def _places(self, wish: Wish, item: Sighting) -> list[str]:
        """Where an object may go, the closest first."""
        places = [thing for thing in self._first.values() if thing.label in wish.places[item.label]]
        tags = [place.tag for place in sorted(places, key=lambda o: o.distance(item.position))]
        return tags[: not self._viewpoints] if wish.closest else tags

    def _work(self, wish: Wish, beliefs: Beliefs, holders: dict[str, str]) -> Iterator[Job]:
        """An object that is missing, or has nowhere to go, gives a job that nobody can do."""
        if not (meant := self._meant(wish)) and wish.needed:
            yield Job(f"find the {' or '.join(wish.labels)}", (), ())
        for item in meant:
            tag, name = item.tag, f"{wish.state} {item.tag}"
            if wish.state != "in":
                if not beliefs[tag].has(wish.state):
                    yield Job(name, ((wish.state, tag),), _with_doors(beliefs, tag))
            elif not (places := self._places(wish, item)):
                yield Job(name, (), ())
            elif not set(places).intersection(beliefs[tag].related("in")):
                things = _with_doors(beliefs, tag, places[0])
                yield Job(name, (("in", tag, places[0]),), things, holders.get(tag, ""))

    def _search(self, wish: Wish, doors: Sequence[str]) -> list[Job]:
        meant = self._meant(wish)
        homeless = [o for o in meant if wish.state == "in" and not self._places(wish, o)]
        missing = [*wish.labels] * (wish.every or not meant)
        missing += [label for item in homeless for label in wish.places[item.label]]
        if missing and self._viewpoints:
            goals = ((tag, ("looked", ROBOT, tag)) for tag in self._viewpoints)
            return [Job(tag, (goal,), (tag,), chore=True) for tag, goal in goals]
        portable = any("pickupable" in self._classes.get(label, ()) for label in missing)
        doors = [tag for tag in doors if not wish.sources or self._first[tag].label in wish.sources]
        return [_chore("open", tag) for tag in doors if portable]


def _chore(state: str, tag: str) -> Job:
    return Job(f"{state} {tag}", ((state, tag),), (tag,), chore=True)


def _with_doors(beliefs: Beliefs, *tags: str) -> tuple[str, ...]:
    """Some things, and whatever they are shut in."""
    around = (place for tag in tags for place in beliefs[tag].related("in") if place in beliefs)
    return (*tags, *(place for place in around if beliefs[place].has("closed")))
