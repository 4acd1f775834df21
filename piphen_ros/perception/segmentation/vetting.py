"""Telling objects from the room: from walls, furniture, things in mid-air and ripples of noise."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from piphen_ros.perception.segmentation import outlines as o
from piphen_ros.perception.segmentation import regions as r
from piphen_ros.perception.segmentation.outlines import Outlines
from piphen_ros.perception.segmentation.regions import Regions
from piphen_ros.perception.segmentation.supports import Support
from piphen_ros.scene.kernel import Bytes, Floats, Indices, kernel
from piphen_ros.scene.pose import Array

Flags = NDArray[np.bool_]

_LEAST_AREA, _LEAST_CELLS = 3e-4, 14
"""As seen from the camera [m^2, cells]."""
_WIDEST = 0.7
_LEAST_HEIGHT, _SIGMAS = 0.005, 4.5
_GROUNDED, _UNSEEN_SIDE = 0.03, 0.25
"""What comes within the first of its support stands on it. From straight above, sides do not show,
so the second is added [m]."""
_OVERHANG, _DOUBTFUL_OVERHANG, _HIDDEN_OVERHANG = 0.1, 0.02, 0.2
"""How far outside the seen support an object's centre may lie [m]: less if it looks like a chair's
back or a bin's side, and more if it is behind another object or is seen to meet the surface."""
_WALL_HEIGHT, _WALL_WIDTH = 0.13, 0.25
_DROP, _NOISE, _SEEN = range(3)
"""The columns of `facts`, which describes each region's support."""


def are_objects(
    regions: Regions, outlines: Outlines, on: Bytes, supports: Sequence[Support]
) -> Flags:
    """Which regions are objects, given the image of which support each cell is `on`."""
    rows, columns = regions.corners[:, 0, :2].astype(int).T
    index = on[rows, columns]
    facts = np.array([(s.drop, s.noise, len(s.outline)) for s in supports])[index]
    plausible = _plausible(regions, outlines, facts)
    outside = _outside(regions.sums, index, supports, plausible)
    return _standing(regions, outlines, facts, plausible, outside)


@kernel
def _plausible(regions: Regions, outlines: Outlines, facts: Array) -> Flags:
    """Which regions have an object's size, and are not walls."""
    sums, reach, _ = regions
    plausible, widths = np.zeros(len(sums), np.bool_), np.zeros(len(sums))
    for i in range(len(sums)):
        cells = sums[i, r.COUNT]
        for k in range(r.HEADINGS // 2):
            widths[i] = max(widths[i], reach[i, k] + reach[i, k + r.HEADINGS // 2])
        ripple = facts[i, _NOISE] * facts[i, _DROP] * cells / sums[i, r.PIXEL + 2]
        plausible[i] = (
            sums[i, r.AREA] > _LEAST_AREA
            and cells >= _LEAST_CELLS
            and widths[i] < _WIDEST
            and sums[i, r.P + 2] / cells > max(_LEAST_HEIGHT, _SIGMAS * ripple)
            and outlines.beyond[i + 1, :, o.TALLER].sum() < 3
        )
    for i in range(len(sums)):
        laden = 0
        for j in range(len(sums)):
            laden += outlines.rests[j + 1, i + 1] * plausible[j]
        seen = facts[i, _SEEN] > 0
        if widths[i] > _WALL_WIDTH or not seen:
            plausible[i] &= not _is_wall(regions, outlines, i, laden, seen)
    return plausible


@kernel
def _is_wall(regions: Regions, outlines: Outlines, i: int, laden: int, seen: bool) -> bool:
    """A wall is tall and plumb, with no top edge of its own: the camera sees nothing behind it.

    The `laden` cells of the top edge carry other objects. A hole above the edge passes for the
    distance, unless even the support was not `seen`.
    """
    sums, above = regions.sums, outlines.beyond[i + 1, o.UP]
    upright = sums[i, r.NN + 5] < 0.12 * sums[i, r.COUNT]
    plumb = abs(sums[i, r.N + 2]) < 0.09 * sums[i, r.COUNT]
    roofed = above[o.NEARER] + above[o.BORDER] - above[o.FARTHER]
    roofed += -laden - above[o.BLIND] if seen else above[o.BLIND]
    return bool(upright and plumb and regions.reach[i, r.TOP] > _WALL_HEIGHT and roofed > 0)


def _outside(sums: Array, index: Bytes, supports: Sequence[Support], wanted: Flags) -> Array:
    """How far the `wanted` regions' centres lie outside their supports' outlines [m]."""
    axes, distances = supports[-1].axes[:2], np.zeros(len(sums))
    polygons = [(support.outline @ axes.T).astype(np.float32) for support in supports]
    centers = (sums[:, r.P : r.P + 2] / sums[:, r.COUNT, None]).tolist()
    for i in np.flatnonzero(wanted).tolist():
        if len(polygon := polygons[index[i]]):
            distances[i] = -cv2.pointPolygonTest(polygon, centers[i], measureDist=True)
    return distances


@kernel
def _standing(
    regions: Regions, outlines: Outlines, facts: Array, plausible: Flags, outside: Array
) -> Flags:
    """Which plausible regions stand on their support, or on or behind others that do."""
    count = len(plausible)
    standing, waiting = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    underside = np.empty(count)
    for i in range(count):
        below = outlines.beyond[i + 1, o.DOWN]
        limit = _DOUBTFUL_OVERHANG if _is_doubtful(outlines.beyond[i + 1]) else _HIDDEN_OVERHANG
        crumb = (
            regions.sums[i, r.AREA] < 2 * _LEAST_AREA and -regions.reach[i, r.BOTTOM] > _GROUNDED
        )
        waiting[i] = plausible[i] and outside[i] < limit and not crumb
        underside[i] = _underside(regions, below, i, facts[i, _DROP])
        footed = 3 * regions.sums[i, r.FOOT] > np.sqrt(regions.sums[i, r.COUNT])
        standing[i] = waiting[i] and underside[i] < 0 and (footed or outside[i] < _OVERHANG)
    grew = True
    while grew:
        grew = False
        for i in range(count):
            for j in range(count if waiting[i] and not standing[i] else 0):
                behind = outlines.rests[i + 1, j + 1] > 1 and facts[i, _SEEN] > 0
                if standing[j] and (behind or _stacked(regions.reach, i, j, underside[i])):
                    standing[i] = grew = True
    return standing


@kernel
def _is_doubtful(beyond: Indices) -> bool:
    """Whether a region sinks past the support, fades into a hole or leaves the view sideways."""
    sunk = 3 * beyond[o.DOWN, o.SINKING] > beyond[o.DOWN].sum()
    fading = 3 * beyond[:, o.BLIND].sum() > beyond.sum()
    leaving = 8 * (beyond[o.LEFT, o.BORDER] + beyond[o.RIGHT, o.BORDER]) > beyond.sum()
    return bool(sunk or fading or (leaving and not beyond[o.DOWN, o.BORDER]))


@kernel
def _underside(regions: Regions, below: Indices, i: int, drop: float) -> float:
    """How low a region may really reach, given what keeps the camera from seeing that [m]."""
    sums, cells = regions.sums, regions.sums[i, r.COUNT]
    x, y, down = sums[i, r.P] / cells, sums[i, r.P + 1] / cells, drop - sums[i, r.P + 2] / cells
    steepness = down**2 / (x**2 + y**2 + down**2)
    unseen = _UNSEEN_SIDE * (steepness**4 + (below[o.IGNORED] + below[o.BORDER] > 3))
    return float(-regions.reach[i, r.BOTTOM] - _GROUNDED * (1 + (below[o.BLIND] > 3)) - unseen)


@kernel
def _stacked(reach: Floats, upper: int, lower: int, underside: float) -> bool:
    for k in range(r.HEADINGS):
        if reach[upper, k] + reach[lower, (k + r.HEADINGS // 2) % r.HEADINGS] < 0:
            return False
    return bool(underside < reach[lower, r.TOP])
