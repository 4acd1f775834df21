"""Giving objects their names and features, without holding up a frame."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from piphen_ros.fleet.config import Naming
from piphen_ros.perception.absence import gone
from piphen_ros.perception.blocks import is_toy
from piphen_ros.perception.naming.model import DEFAULT_MODEL
from piphen_ros.perception.naming.namer import Description, Namer
from piphen_ros.perception.pipeline import Percept
from piphen_ros.scene.matching import match
from piphen_ros.scene.objects import UNKNOWN, SceneObject
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.signals import Features, Sighting

Submit = Callable[[Callable[[], Any]], Future[Any]]
_RANGE = 0.9
"""Further from base_link, a small object has too few pixels to name [m]."""
_REFRESH = 3.0
_MEMORY = 60.0
"""An object that is unseen for this long is described afresh [s]."""


def make_namer(settings: Naming) -> Namer | None:
    """The fleet's namer, or None if it has turned the image model off."""
    if not settings.enabled:
        return None
    return Namer(
        settings.model or DEFAULT_MODEL, settings.objects and settings.objects.expanduser()
    )


def named(
    item: SceneObject, description: Description, *, by_detector: bool, toy: bool = False
) -> SceneObject:
    """The owner's word comes first, then a detector's or a hollow shape's, then the model's.

    The model has no word for a toy block, and takes one for a box. `toy` says that it looked so.
    """
    outranked = by_detector or (item.label != UNKNOWN and bool(item.cavity))
    outranked |= (toy or is_toy(item)) and description.label == "box"
    if description.source == "taught" or (description.source == "model" and not outranked):
        return replace(item, label=description.label)
    return item


@dataclass(eq=False)
class _Memory:
    item: SceneObject
    """Where it was last seen, in the odom frame."""
    described: SceneObject
    """As it was when the model saw it."""
    distance: float
    description: Future[Description]
    toy: bool = False
    """Whether any view has shown a toy block."""


def _changed(before: SceneObject, now: SceneObject) -> bool:
    if not now.whole or now.confidence < 1:
        return False
    ratio = math.hypot(*now.size) / math.hypot(*before.size)
    return not 0.8 < ratio < 1.25 or (before.round, not before.cavity) != (
        now.round,
        not now.cavity,
    )


class Recogniser:
    """Describes an object once, and again only if it changes or comes much closer.

    Args:
        namer: Still loading, perhaps. Until it is ready, or if it fails, shapes give the names.
        submit: Runs a job in the background. One is in flight at a time.
    """

    def __init__(self, namer: Future[Namer | None], submit: Submit) -> None:
        self._namer, self._submit = namer, submit
        self._memories: list[_Memory] = []
        self._job: Future[Any] = namer
        self._lessons: Future[int] | None = None
        self._lessons_known, self._refreshed = -1, -math.inf

    @property
    def trouble(self) -> str:
        """Why the image model is not naming objects, or an empty string."""
        if not self._namer.done():
            return "the image model is loading; names come from shapes alone"
        if error := self._namer.exception():
            return f"{error}; names come from shapes alone"
        namer = self._namer.result()
        return "; ".join(list(namer.problems.values())) if namer else ""

    def recognise(self, percept: Percept, odometry: Pose2) -> Sighting:
        """What a frame showed, with the names and features that are known so far."""
        sighting = percept.sighting()
        ready = self._namer.done() and not self._namer.exception()
        if not (namer := self._namer.result() if ready else None):
            return sighting
        self._follow_lessons(namer, sighting.stamp)
        placed = [replace(o.moved(odometry), last_seen=sighting.stamp) for o in sighting.objects]
        memories = self._recall(placed, sighting, odometry)
        objects, features = list(sighting.objects), {}
        for index, instance in enumerate(percept.segmentation.instances):
            memory, distance = memories.get(index), objects[index].distance((0, 0))
            if memory and memory.description.done() and not memory.description.exception():
                description = memory.description.result()
                memory.toy |= is_toy(objects[index])
                objects[index] = named(
                    objects[index], description, by_detector=bool(instance.name), toy=memory.toy
                )
                features[index] = Features(description.appearance, description.shape)
            wanted = not memory or (
                objects[index].label == UNKNOWN and distance < 0.6 * memory.distance
            )
            if wanted and distance < _RANGE and not instance.cropped and self._job.done():
                self._job = self._submit(partial(namer.describe, percept.view(index)))
                self._memories = [kept for kept in self._memories if kept is not memory]
                self._memories.append(_Memory(placed[index], placed[index], distance, self._job))
        return replace(sighting, objects=tuple(objects), features=features)

    def _recall(
        self, placed: list[SceneObject], sighting: Sighting, odometry: Pose2
    ) -> dict[int, _Memory]:
        """Each object's memory. Those of changed, gone or long unseen objects are dropped."""
        owners = {id(memory.item): memory for memory in self._memories}
        pairs = match(placed, [memory.item for memory in self._memories], slack=0.02)
        found = {index: owners[id(item)] for index, item in pairs.items()}
        unseen = [memory.item for memory in self._memories if memory not in found.values()]
        stale = [owners[id(item)] for item in gone(unseen, placed, sighting, odometry)]
        for index, memory in list(found.items()):
            if _changed(memory.described, placed[index]):
                stale.append(found.pop(index))
            elif placed[index].whole:
                memory.item = placed[index]
            else:
                memory.item = replace(memory.item, last_seen=sighting.stamp)
        self._memories = [
            memory
            for memory in self._memories
            if memory not in stale and abs(sighting.stamp - memory.item.last_seen) < _MEMORY
        ]
        return found

    def _follow_lessons(self, namer: Namer, now: float) -> None:
        """When the owner teaches an object, every name may be out of date."""
        if self._lessons and self._lessons.done():
            count, self._lessons = self._lessons.result(), None
            if count != self._lessons_known:
                self._lessons_known = count
                self._memories.clear()
        if abs(now - self._refreshed) > _REFRESH and self._job.done():
            self._refreshed = now
            self._job = self._lessons = self._submit(namer.refresh)
