"""One world from several robots' graphs."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count

from piphen_ros.scene.graph import BRAIN, SemanticGraph
from piphen_ros.scene.matching import match
from piphen_ros.scene.objects import UNKNOWN, SceneObject, relate
from piphen_ros.scene.pose import vec3
from piphen_ros.scene.room import Room

_DOUBT_PER_SECOND, _MAX_DOUBT = 0.001, 0.02
"""An old sighting counts for less, since the object may have been nudged [m/s, m]."""


class Fusion:
    """Merges estimates of the same object by their uncertainty, and names the result.

    Only the names have a memory. All else follows from each robot's latest graph, so a restarted
    brain has the whole world again after one graph from each.
    """

    def __init__(self, room: Room) -> None:
        self._room = room
        self._names: dict[str, str] = {}

    def fuse(self, graphs: Sequence[SemanticGraph], now: float) -> SemanticGraph:
        """The fleet's world. An estimate that any robot has seen to be out of date is left out."""
        refuted = {absence for graph in graphs for absence in graph.absences}
        holders = {item: robot for graph in graphs for item, robot in graph.holders.items()}
        groups: list[list[SceneObject]] = []
        for graph in graphs:
            claims = [o for o in graph.resting if (o.id, o.last_seen) not in refuted]
            claims = [_aged(item, graph.stamp) for item in claims]
            owners = {group[0].id: group for group in groups}
            pairs = match(claims, [group[0] for group in groups])
            for index, item in enumerate(claims):
                if index in pairs:
                    owners[pairs[index].id].append(item)
                else:
                    groups.append([item])
        held = [[item] for graph in graphs for item in graph.objects if item.id in holders]
        objects = self._name([*held, *groups])
        held_by = {self._names[item.id]: holders[item.id] for (item,) in held}
        robots = tuple(state for graph in graphs for state in graph.robots)
        return SemanticGraph(BRAIN, now, robots, objects, relate(objects, held_by, self._room))

    def _name(self, groups: Sequence[list[SceneObject]]) -> tuple[SceneObject, ...]:
        """Groups keep their names. A new one takes the first free name for its looks."""
        for group in groups:
            group.sort(key=lambda item: (item.label == UNKNOWN, item.position_sigma))
        stems = [f"{group[0].color}_{group[0].label}_" for group in groups]
        names: dict[int, str] = {}
        for index, group in enumerate(groups):
            former = (self._names.get(item.id, "") for item in group)
            if name := _first_free((n for n in former if n.startswith(stems[index])), names):
                names[index] = name
        for index, stem in enumerate(stems):
            if index not in names:
                names[index] = _first_free((f"{stem}{number}" for number in count(1)), names)
        self._names = {item.id: names[i] for i, group in enumerate(groups) for item in group}
        return tuple(_merge(group, names[index]) for index, group in enumerate(groups))


def _first_free(candidates: Iterable[str], taken: Mapping[int, str]) -> str:
    return next((name for name in candidates if name not in taken.values()), "")


def _aged(item: SceneObject, stamp: float) -> SceneObject:
    doubt = min(_DOUBT_PER_SECOND * (stamp - item.last_seen), _MAX_DOUBT)
    return replace(item, position_sigma=math.hypot(item.position_sigma, doubt, 1e-4))


def _merge(group: Sequence[SceneObject], name: str) -> SceneObject:
    """The surest estimate, at the inverse-variance mean of those with the same label."""
    alike = [item for item in group if item.label == group[0].label]
    total = sum(item.position_sigma**-2 for item in alike if item.position_sigma)
    if len(alike) == 1:
        return replace(group[0], id=name)
    mean = [sum(o.position[axis] / o.position_sigma**2 for o in alike) / total for axis in range(3)]
    confidence = 1 - math.prod(1 - item.confidence for item in alike)
    return replace(
        group[0], id=name, position=vec3(mean), position_sigma=total**-0.5, confidence=confidence
    )
