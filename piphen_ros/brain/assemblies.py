"""Bringing two robots to a part, so that one holds it while the other fits its peg."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from itertools import permutations, product

from piphen_ros.brain.escort import Script, navigation, spelled
from piphen_ros.brain.squad import Squad
from piphen_ros.brain.team import Team
from piphen_ros.control import joinery
from piphen_ros.control.stations import is_clear, standoff
from piphen_ros.planning.crews import Crew, Post, crew_for
from piphen_ros.planning.relay import hand_of
from piphen_ros.planning.task import Selector
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.skills import Code, SkillFailed, SkillRequest

_NO_CREW = (
    "no two robots can reach the {} from opposite sides, one of them with the {}; "
    "that needs a bench about 0.3 m wide, and under 0.74 m high"
)


class Assembly:
    """One peg and one part. Each try starts from the world as it then is.

    Args:
        team: The robots.
        squad: Lends them.
        kinds: Which objects are meant: the peg, and the part.
        depth: Of the socket [m].
    """

    def __init__(
        self, team: Team, squad: Squad, kinds: tuple[Selector, Selector], depth: float
    ) -> None:
        self._team, self._squad, self._kinds, self._depth = team, squad, kinds, depth
        self._expected: SceneObject | None = None

    def attempt(self, robots: Collection[str]) -> Script[None]:
        """Have two of these robots, which the squad must have free, join the two objects."""
        team = self._team
        yield from self._step_back(robots)
        loads = {name: held for name in robots if (held := team.held_by(name))}
        if self._done():
            return
        if len(robots) < 2:
            raise SkillFailed(Code.INVALID, "it takes two robots")
        peg, part = self._choose(list(loads.values()))
        hands = {n: hand_of(team.fleet, team.graphs[n].robots[0]) for n in loads if loads[n] is peg}
        poses = {name: team.pose(name) for name in robots if name in hands or name not in loads}
        thought = team.link.think(
            partial(crew_for, team.fleet, team.floor, poses, peg, part, hands)
        )
        while not thought.done():
            yield
        if (crew := thought.result()) is None:
            raise SkillFailed(Code.INVALID, _NO_CREW.format(part.name, peg.name))
        yield from self._join(crew, peg, part)

    def _step_back(self, robots: Collection[str]) -> Script[None]:
        """The peg may be in the socket, so its robot goes first, while the other still holds."""
        team, room = self._team, self._team.fleet.room
        for name in sorted(robots, key=lambda name: team.held_by(name) is None):
            escort = self._squad.escorts[name]
            x, y, _ = pose = escort.pose
            if not is_clear(room, escort.base, pose):
                gap = room.nearest_surface(x, y).footprint.distance(x, y)
                stand = pose @ Pose2(min(gap - standoff(escort.base), 0.0))
                yield from escort.preview(stand, "take its hand away")
                yield from escort.run(navigation(stand))

    def _done(self) -> bool:
        """Whether an earlier try has seated the peg, though it was cut short or seemed to fail."""
        if (expected := self._expected) is None:
            return False
        world = self._team.world.resting
        for peg, part in product(*(filter(kind.selects, world) for kind in self._kinds)):
            if part.underlies(expected) and peg is not part and joinery.occupies(peg, part):
                if not joinery.seated(peg, expected):
                    raise SkillFailed(
                        Code.INVALID, f"the {peg.name} is not as deep as it should be"
                    )
                return True
        return False

    def _choose(self, held: Sequence[SceneObject]) -> tuple[SceneObject, SceneObject]:
        """The free peg and the free part that are nearest to each other."""
        world, (peg_kind, part_kind) = self._team.world.resting, self._kinds
        used = [o for pair in permutations(world, 2) if joinery.occupies(*pair) for o in pair]
        free = [item for item in world if item not in used]
        pegs = [*filter(peg_kind.selects, held)] or [*filter(peg_kind.selects, free)]
        parts = [*filter(part_kind.selects, free)]
        pairs = [(peg, part) for peg, part in product(pegs, parts) if peg is not part]
        if not pairs:
            lacking = part_kind if pegs else peg_kind
            unused = " that is not joined already" * any(map(lacking.selects, used))
            raise SkillFailed(Code.NOT_FOUND, f"saw no {lacking}{unused}")
        pairs.sort(key=lambda pair: pair[0].distance(pair[1].position))
        objections = [self._against(peg, part) for peg, part in pairs]
        if all(objections):
            raise SkillFailed(Code.INVALID, objections[0])
        return pairs[objections.index("")]

    def _against(self, peg: SceneObject, part: SceneObject) -> str:
        fleet, world = self._team.fleet, self._team.world.resting
        for item in peg, part:
            if reason := fleet.rules.against_moving(fleet.room, item, world):
                return f"may not move the {item.name}: {reason}"
        return joinery.misfit(peg, part, self._depth)

    def _join(self, crew: Crew, peg: SceneObject, part: SceneObject) -> Script[None]:
        squad, (holder, fitter, fetch, yaw) = self._squad, crew
        pair = holder.robot, fitter.robot
        steps = {holder: f"hold the {part.name}", fitter: f"fit the {peg.name} into it"}

        def approach(post: Post) -> Script[None]:
            escort, stand = squad.escorts[post.robot], post.station.pose
            yield from escort.reserve(post.station.space, partners=pair)
            yield from escort.preview(stand, f"{steps[post]} at {spelled(part.position)}")
            yield from escort.run(navigation(stand))

        def supply() -> Script[None]:
            if fetch:
                escort = squad.escorts[fitter.robot]
                yield from escort.reserve(fetch.space, partners=pair)
                step = f"pick up the {peg.name} at {spelled(peg.position)}"
                yield from escort.preview(fetch.pose, step)
                yield from escort.run(
                    SkillRequest("pick", peg.position, 0, "", peg.label, peg.color, fitter.arm)
                )
            yield from approach(fitter)

        yield from squad.abreast({holder.robot: approach(holder), fitter.robot: supply()})
        self._expected = joinery.stub(peg, part, self._depth)
        floor = (*part.position[:2], part.top - self._depth)
        request = partial(SkillRequest, "assembly", floor, yaw, "", part.label, part.color)
        try:
            yield from squad.perform({post.robot: request(post.arm) for post in steps})
        except SkillFailed:
            if not any(self._team.trouble(name) or name in self._team.away for name in pair):
                with suppress(SkillFailed):
                    yield from self._step_back(pair)
            raise
