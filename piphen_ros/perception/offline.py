"""Perception on recorded frames, each taken on its own."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from piphen_ros.perception.detectors import Detector
from piphen_ros.perception.export import export
from piphen_ros.perception.naming.namer import Namer
from piphen_ros.perception.naming.view import BadView, View
from piphen_ros.perception.pipeline import Percept, perceive
from piphen_ros.perception.recognition import named
from piphen_ros.perception.warm_up import warm_up
from piphen_ros.scene.errors import BadFile
from piphen_ros.scene.signals import Frame

_SIZE_SPREAD = 1.4


def perceive_frames(
    frames: Iterable[tuple[str, Frame]], out: Path, detector: Detector, namer: Namer | None
) -> Iterator[tuple[str, str, float]]:
    """Write each frame's files into `out`, and yield its name, what it showed and the time [ms].

    The time runs from the arrays to the graph and the mask. As on a robot, the image model is
    not on that path.
    """
    warm_up()
    for name, frame in frames:
        start = time.perf_counter()
        percept = perceive(detector, frame)
        graph, mask = percept.graph(), percept.segmentation.mask()
        milliseconds = 1000 * (time.perf_counter() - start)

        views = map(percept.view, range(len(graph.objects)))
        descriptions = [namer.describe(view) for view in views] if namer else []
        if descriptions:
            parts = zip(graph.objects, descriptions, percept.segmentation.instances, strict=True)
            objects = tuple(named(o, d, by_detector=bool(i.name)) for o, d, i in parts)
            graph = replace(graph, objects=objects)
        try:
            out.mkdir(parents=True, exist_ok=True)
            export(out / name, percept, graph, mask, descriptions, milliseconds)
        except OSError as error:
            raise BadFile(f"{out}: {error.strerror}; choose a folder that you can write") from error
        yield name, ", ".join(o.name for o in graph.objects) or _why_empty(percept), milliseconds


def _why_empty(percept: Percept) -> str:
    if not (percept.segmentation.grid.nearness > 0).any():
        return "no usable depth; check its unit"
    return (
        "nothing" if percept.segmentation.supports else "no level surface; is the camera upright?"
    )


def lesson_views(
    frames: Iterable[tuple[str, Frame]], detector: Detector, report: Callable[[str], None]
) -> Iterator[View]:
    """The object being shown, from each frame in which it is clear which one that is."""
    first = 0.0
    for name, frame in frames:
        percept = perceive(detector, frame)
        index = _shown(percept)
        if index is None:
            report(f"{name}: skipped; no single object in the middle")
            continue
        item = percept.objects[index]
        first = first or max(item.size)
        what = f"{item.color}, {' x '.join(f'{100 * side:.0f}' for side in item.size)} cm"
        if not 1 / _SIZE_SPREAD < max(item.size) / first < _SIZE_SPREAD:
            raise BadView(f"{name} shows another object ({what}); teach one object at a time")
        report(f"{name}: {what}")
        yield percept.view(index)


def spread(views: Iterable[View], most: int) -> list[View]:
    """Up to `most` views, evenly from first to last, without holding a long recording's all."""
    kept: list[View] = []
    step = 1
    for number, view in enumerate(views):
        if number % step == 0:
            kept.append(view)
        if len(kept) > 4 * most:
            kept, step = kept[::2], 2 * step
    count = min(most, len(kept))
    return [kept[index * len(kept) // count] for index in range(count)]


def _shown(percept: Percept) -> int | None:
    """The object near the middle of the picture, if no other is nearly as central."""
    camera = percept.segmentation.grid.camera
    offsets = sorted(
        (math.dist(instance.cells.mean(0), (camera.cy, camera.cx)) / camera.height, index)
        for index, instance in enumerate(percept.segmentation.instances)
    )
    if not offsets or offsets[0][0] > 0.4:
        return None
    return offsets[0][1] if len(offsets) == 1 or offsets[1][0] > offsets[0][0] + 0.1 else None
