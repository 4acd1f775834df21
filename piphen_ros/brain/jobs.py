"""A move that a robot has begun, and where its object can go."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from piphen_ros.brain.team import Team
from piphen_ros.control.contents import unpacked
from piphen_ros.planning.rearrange import Move
from piphen_ros.planning.relay import Meeting
from piphen_ros.planning.spots import clash, spots_aside
from piphen_ros.scene.matching import alike
from piphen_ros.scene.objects import UNKNOWN, SceneObject


class Errand(NamedTuple):
    """Enough of a job to finish it, if its robot turns out to hold the object."""

    target: SceneObject
    skill: str
    robots: tuple[str, ...] = ()
    contents: tuple[SceneObject, ...] = ()


@dataclass
class Job:
    """A move that a robot has begun.

    Attributes:
        item: The object, where it is picked up.
        target: The same, where it is put down.
        due: When that should be [s].
        skill: `push`, or else the skill that puts it down.
        robots: Those to which it may be handed over. If there are none, it may go to any.
        contents: What travels in it, in its own frame.
        meeting: If it is picked up to be handed over.
    """

    item: SceneObject
    target: SceneObject
    due: float
    skill: str = "place"
    robots: tuple[str, ...] = ()
    contents: tuple[SceneObject, ...] = ()
    meeting: Meeting | None = None

    @property
    def move(self) -> Move:
        """What is being done."""
        return Move(self.item, self.target, (), self.skill, self.robots, bool(self.contents))

    @property
    def errand(self) -> Errand:
        """What is kept of it through an outage."""
        return Errand(self.target, self.skill, self.robots, self.contents)

    @property
    def outcome(self) -> dict[str, SceneObject]:
        """The object and its contents as they will rest, by id."""
        contents = {item.id: item for item in unpacked(self.contents, self.target)}
        return contents | {self.item.id: self.target}

    def delays(self, move: Move) -> bool:
        """Whether a move must wait for this job to end."""
        inside = move.laden and any(map(move.item.carries, (self.item, self.target)))
        return inside or self.item.id in {move.item.id, *move.awaits}

    def obstacles(self, resting: Iterable[SceneObject]) -> list[SceneObject]:
        """What stands where the object is to go.

        A teammate may have taken the object itself, in a hand that stood still, for another.
        """
        item, own = self.item, self.outcome
        others = (
            other
            for other in resting
            if other.label not in {UNKNOWN, item.label}
            or not (alike(other, item) and item.footprint.distance(*other.position[:2]) < 0)
        )
        return [o for o in others if o.id not in own and clash(o, self.target, 0.003)]


def spot_aside(
    team: Team,
    robot: str,
    item: SceneObject,
    never: Sequence[SceneObject],
    rather_not: Sequence[SceneObject],
) -> SceneObject | None:
    """The best of `spots_aside` that the rules allow, and that a robot can get to."""
    fleet = team.fleet

    def reachable(place: SceneObject) -> bool:
        barred = fleet.rules.against_placing(fleet.room, place, never)
        return not barred and team.gets_to(robot, place)

    return next(iter(spots_aside(fleet.room, item, never, rather_not, reachable)), None)
