"""Giving objects their names and features, without holding up a frame."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from piphen_ros.fleet.config import Naming
from piphen_ros.perception.naming.model import DEFAULT_MODEL
from piphen_ros.perception.naming.namer import Description, Namer
from piphen_ros.perception.pipeline import Percept
from piphen_ros.scene.matching import match
from piphen_ros.scene.objects import UNKNOWN, SceneObject
from piphen_ros.scene.pose import Pose2

Submit = Callable[[Callable[[], Any]], Future[Any]]
_RANGE = 0.9
"""Further from base_link, a small object has too few pixels to name [m]."""
_REFRESH = 3.0
_MEMORY = 200


def make_namer(settings: Naming) -> Namer | None:
    """The fleet's namer, or None if it has turned the image model off."""
    if not settings.enabled:
        return None
    return Namer(
        settings.model or DEFAULT_MODEL, settings.objects and settings.objects.expanduser()
    )


def named(item: SceneObject, description: Description, *, by_detector: bool) -> SceneObject:
    """The owner's word comes first, then a detector's or a hollow shape's, then the model's."""
    outranked = by_detector or (item.label != UNKNOWN and bool(item.cavity))
    if description.source == "taught" or (description.source == "model" and not outranked):
        return replace(item, label=description.label)
    return item


@dataclass(eq=False)
class _Memory:
    item: SceneObject
    """Where it was last seen, in the odom frame."""
    size: float
    distance: float
    description: Future[Description]


class Recogniser:
    """Describes an object once, and again only if it changes or comes much closer.

    Args:
        namer: Still loading, perhaps. Until it is ready, or if it fails, shapes give the names.
        submit: Runs a job in the background. One is in flight at a time.
    """

    def __init__(self, namer: Future[Namer | None], submit: Submit) -> None:
        self._namer, self._submit = namer, submit
        self._memories: deque[_Memory] = deque(maxlen=_MEMORY)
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

    def recognise(
        self, percept: Percept, odometry: Pose2
    ) -> tuple[tuple[SceneObject, ...], dict[int, NDArray[np.float32]]]:
        """The frame's objects with the names known so far, and their appearances by index."""
        ready = self._namer.done() and not self._namer.exception()
        if not (namer := self._namer.result() if ready else None):
            return percept.objects, {}
        self._follow_lessons(namer, percept.segmentation.grid.frame.stamp)
        placed = [item.moved(odometry) for item in percept.objects]
        owners = {id(memory.item): memory for memory in self._memories}
        pairs = match(placed, [memory.item for memory in self._memories], slack=0.02)
        objects, appearances = list(percept.objects), {}
        for index, instance in enumerate(percept.segmentation.instances):
            item, memory = objects[index], owners.get(id(pairs.get(index)))
            size, distance = math.hypot(*item.size), item.distance((0, 0))
            changed = memory and item.whole and not 0.8 < size / memory.size < 1.25
            if memory and not changed and memory.description.done():
                if item.whole:
                    memory.item = placed[index]
                if not memory.description.exception():
                    description = memory.description.result()
                    objects[index] = named(item, description, by_detector=bool(instance.name))
                    appearances[index] = description.appearance
            closer = memory and objects[index].label == UNKNOWN and distance < 0.6 * memory.distance
            wanted = not memory or changed or closer
            if wanted and distance < _RANGE and not instance.cropped and self._job.done():
                self._job = self._submit(partial(namer.describe, percept.view(index)))
                if memory:
                    self._memories.remove(memory)
                self._memories.append(_Memory(placed[index], size, distance, self._job))
        return tuple(objects), appearances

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
