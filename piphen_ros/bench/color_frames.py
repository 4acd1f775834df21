"""What a colour-only robot makes of real pictures. Depth stands in for the map and the teammate."""

import math
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel

from piphen_ros.bench.datasets import Sample, read_mosd
from piphen_ros.perception.detectors import GeometricDetector
from piphen_ros.perception.monocular.appearance import tints_of
from piphen_ros.perception.monocular.locating import locate
from piphen_ros.perception.monocular.patches import RANGE, Picture
from piphen_ros.perception.monocular.projection import Mask, Projection
from piphen_ros.perception.monocular.scenery import Scenery
from piphen_ros.perception.pipeline import perceive
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.matching import same_size
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.room import Room, Surface

_MISTAKEN = 0.03
_HEARSAY = 0.02
"""Each object's place is passed on with this error, in a random direction [m]."""


class ColorFramesSummary(BaseModel):
    """What `piphen bench color --json` writes.

    Attributes:
        table_found: The share of the table's pixels that are taken for it, over all frames.
        object_missed: The share of the objects' pixels that are also taken for it.
        shared: Objects that depth measures whole, upright and in range.
        located: Those whose shapes fit the colour picture.
        mistaken: Fits with no object of their size within 3 cm.
        error_mm: The median and the largest distance from where depth has the located ones.
    """

    version: int = 1
    frames: int
    table_found: float
    object_missed: float
    shared: int
    located: int
    mistaken: int
    error_mm: tuple[float, float] | None


def bench_color_frames(mosd: Path) -> ColorFramesSummary:
    """Score each of the set's frames on its own."""
    rng, shares, errors, shared = np.random.default_rng(0), [], [], 0
    for sample in read_mosd(mosd, "test"):
        percept = perceive(GeometricDetector(), sample.frame)
        view = Projection(sample.frame.camera, percept.camera)
        objects = np.greater(0 if sample.truth is None else sample.truth, 0)
        bare = (sample.frame.depth > 0) & ~objects
        table = _table(view, bare)
        seen = _looks_like(table, sample, view)
        shares.append((seen[bare].mean(), seen[objects].mean()))
        shapes = [item for item in percept.objects if _can_be_shared(view, item)]
        turns = rng.uniform(0, math.tau, len(percept.objects))
        shifts = (Pose2(_HEARSAY * math.cos(turn), _HEARSAY * math.sin(turn)) for turn in turns)
        known = [item.moved(shift) for item, shift in zip(percept.objects, shifts, strict=True)]
        found = locate(Picture(view, sample.frame.color, seen, seen & False), table, shapes, known)
        for item in (item for item in found if item.whole):
            alike = [item.distance(o.position) for o in shapes if same_size(o, item)]
            errors.append(min(alike, default=math.inf))
        shared += len(shapes)
    table_found, object_missed = np.mean(shares, 0).tolist()
    right = [1000 * error for error in errors if error < _MISTAKEN]
    return ColorFramesSummary(
        frames=len(shares),
        table_found=table_found,
        object_missed=object_missed,
        shared=shared,
        located=len(right),
        mistaken=len(errors) - len(right),
        error_mm=(float(np.median(right)), max(right)) if right else None,
    )


def _table(view: Projection, bare: Mask) -> Surface:
    """The rectangle round the table's pixels, at height 0."""
    points = view.on_plane(np.argwhere(bare)[::50, ::-1], 0.0)[:, :2]
    (x, y), (length, width), degrees = cv2.minAreaRect(points.astype(np.float32))
    return Surface("table", Footprint(x, y, math.radians(degrees), length / 2, width / 2), 0.0)


def _looks_like(table: Surface, sample: Sample, view: Projection) -> Mask:
    tops = Scenery(Room((table,), table.footprint)).surfaces(tints_of(sample.frame.color), view)
    return tops[table].mask if tops else view.blank() > 0


def _can_be_shared(view: Projection, item: SceneObject) -> bool:
    return item.whole and not any(item.tilt) and bool(view.depths(np.array(item.position)) < RANGE)
