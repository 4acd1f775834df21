"""Bringing two robots to a part, so that one holds it while the other fits its peg."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from itertools import product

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
    """One peg and one part. It keeps no state, so each try starts from the world as it then is.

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

    def attempt(self, robots: Collection[str]) -> Script[None]:
        """Have two of these robots, which the squad must have free, join the two objects."""
        team = self._team
        yield from self._step_back(robots)
        loads = {name: held for name in robots if (held := team.held_by(name))}
        if (found := self._choose(list(loads.values()))) is None:
            return
        peg, part = found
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

    def _choose(self, held: Sequence[SceneObject]) -> tuple[SceneObject, SceneObject] | None:
        """The peg and the part that are nearest to each other, or None if two are joined."""
        world, (peg_kind, part_kind) = self._team.world.resting, self._kinds
        pegs = [*filter(peg_kind.selects, held)] or [*filter(peg_kind.selects, world)]
        parts = [*filter(part_kind.selects, world)]
        pairs = [(peg, part) for peg, part in product(pegs, parts) if peg is not part]
        if not pairs:
            raise SkillFailed(Code.NOT_FOUND, f"saw no {part_kind if pegs else peg_kind}")
        if any(peg in world and joinery.joined(peg, part) for peg, part in pairs):
            return None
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
        floor = (*part.position[:2], part.top - self._depth)
        request = partial(SkillRequest, "assembly", floor, yaw, "", part.label, part.color)
        try:
            yield from squad.perform({post.robot: request(post.arm) for post in steps})
        except SkillFailed:
            if not any(self._team.trouble(name) or name in self._team.away for name in pair):
                with suppress(SkillFailed):
                    yield from self._step_back(pair)
            raise
