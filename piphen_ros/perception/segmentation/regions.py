"""Sums that describe regions of surfels, and that stay exact when regions merge."""

import math
from typing import NamedTuple

import numpy as np

from piphen_ros.perception.segmentation.surfels import COLOR, DEPTH, NORMAL, Surfels
from piphen_ros.perception.segmentation.zones import SURFACE
from piphen_ros.scene.kernel import Bytes, Floats, Indices, kernel
from piphen_ros.scene.pose import Array

# Columns of `Regions.sums`. With p a position and n a normal, PP and NN are the upper triangles of
# p p' and n n', and m = nx py - ny px gives TWIST = (m nx, m ny, m m). PIXEL is row, column and
# nearness. OUTLINE counts cells beside nothing raised, and FOOT those that meet the support.
COUNT, AREA, P, PP, N, NN, NP, TWIST = 0, 1, 2, 5, 11, 14, 20, 21
TINT, TINT_SQUARED, PIXEL, OUTLINE, FOOT, HISTOGRAM = 24, 27, 29, 32, 33, 34
BINS = 14
SUMS = HISTOGRAM + BINS

# Columns of `Regions.reach`: the furthest extent along 16 level headings [m], up and down [m],
# and along 8 headings in the image [cells].
HEADINGS, TOP, BOTTOM, IMAGE, CORNERS = 16, 16, 17, 18, 8
REACHES = IMAGE + CORNERS

_COS = np.cos(np.arange(HEADINGS) * math.tau / HEADINGS).astype(np.float32)
_SIN = np.sin(np.arange(HEADINGS) * math.tau / HEADINGS).astype(np.float32)
_ROW_STEP = np.array([0, 1, 1, 1, 0, -1, -1, -1], np.float32)
_COLUMN_STEP = np.array([1, 1, 0, -1, -1, -1, 0, 1], np.float32)


class Regions(NamedTuple):
    """One row for each region.

    Attributes:
        sums: Over its surfels, shape (R, SUMS).
        reach: Its extents, shape (R, REACHES).
        corners: Row, column and nearness of its extremes in the image, shape (R, CORNERS, 3).
    """

    sums: Array
    reach: Floats
    corners: Floats


@kernel
def empty_regions(count: int) -> Regions:
    """Regions that hold nothing yet."""
    reach = np.full((count, REACHES), -1e6, np.float32)
    return Regions(np.zeros((count, SUMS)), reach, np.zeros((count, CORNERS, 3), np.float32))


@kernel
def summarise(surfels: Surfels, zone: Bytes, patch: Indices, count: int) -> Regions:
    """One region for each patch."""
    regions = empty_regions(count)
    sums, reach, corners = regions
    index, squares, values = surfels.owner, surfels.squares, surfels.values
    for i in range(len(patch)):
        own, v, u, side = patch[i], squares[i, 0], squares[i, 1], squares[i, 2]
        if own < 0:
            continue
        cells, z = side * side, values[i, DEPTH]
        _add_surfel(sums, own, values, i, cells)
        sums[own, AREA] += cells * (z / surfels.focal) ** 2
        for k, term in enumerate((v + (side - 1) / 2, u + (side - 1) / 2, 1.0 / z)):
            sums[own, PIXEL + k] += cells * term
        on_edge = False
        for j in (index[v - 1, u], index[v + side, u], index[v, u - 1], index[v, u + side]):
            on_edge |= (j < 0) | (patch[j] != own)
            sums[own, OUTLINE] += side * (j < 0)
        if on_edge:  # A patch is nearly flat, so its extremes lie on its edge.
            sums[own, FOOT] += side * ((zone[v + side, u] == SURFACE) & (values[i, 2] < 0.014))
            _extend(reach, corners, own, values, i, v, u)
    return regions


@kernel
def _add_surfel(sums: Array, own: int, values: Floats, i: int, cells: int) -> None:
    x, y, z = np.float64(values[i, 0]), np.float64(values[i, 1]), np.float64(values[i, 2])
    a, b, c = values[i, NORMAL], values[i, NORMAL + 1], values[i, NORMAL + 2]
    bright, red, yellow = values[i, COLOR], values[i, COLOR + 1], values[i, COLOR + 2]
    twist = a * y - b * x
    for k, term in enumerate((x, y, z, x * x, x * y, x * z, y * y, y * z, z * z)):
        sums[own, P + k] += cells * term
    for k, turn in enumerate((a, b, c, a * a, a * b, a * c, b * b, b * c, c * c)):
        sums[own, N + k] += cells * turn
    for k, term in enumerate((a * x + b * y + c * z, twist * a, twist * b, twist * twist)):
        sums[own, NP + k] += cells * term
    for k, tint in enumerate((bright, red, yellow, bright * bright, red * red + yellow * yellow)):
        sums[own, TINT + k] += cells * tint
    sums[own, COUNT] += cells
    sums[own, HISTOGRAM + _color_bin(bright, red, yellow)] += cells


@kernel
def _color_bin(bright: float, red: float, yellow: float) -> int:
    """Dark or light grey, or one of six hues, pale or strong."""
    strength = red * red + yellow * yellow
    hue = (2 * yellow > red) + (2 * yellow > -red) + 3 * (red > 0)
    return int(bright > 1.8) if strength < 0.05**2 else 2 + hue + 6 * (strength > 0.16**2)


@kernel
def _extend(
    reach: Floats, corners: Floats, own: int, values: Floats, i: int, v: int, u: int
) -> None:
    x, y, z = values[i, 0], values[i, 1], values[i, 2]
    for k in range(HEADINGS):
        reach[own, k] = max(reach[own, k], x * _COS[k] + y * _SIN[k])
    reach[own, TOP], reach[own, BOTTOM] = max(reach[own, TOP], z), max(reach[own, BOTTOM], -z)
    for k in range(CORNERS):
        along = np.float32(v) * _ROW_STEP[k] + np.float32(u) * _COLUMN_STEP[k]
        if along > reach[own, IMAGE + k]:
            reach[own, IMAGE + k] = along
            corners[own, k, 0], corners[own, k, 1], corners[own, k, 2] = v, u, 1 / values[i, DEPTH]


@kernel
def combine(regions: Regions, target: Indices, count: int) -> Regions:
    """Merge region `i` into new region `target[i]`."""
    merged = empty_regions(count)
    for old, new in enumerate(target):
        for k in range(SUMS):
            merged.sums[new, k] += regions.sums[old, k]
        for k in range(CORNERS):
            if regions.reach[old, IMAGE + k] > merged.reach[new, IMAGE + k]:
                for axis in range(3):
                    merged.corners[new, k, axis] = regions.corners[old, k, axis]
        for k in range(REACHES):
            merged.reach[new, k] = max(merged.reach[new, k], regions.reach[old, k])
    return merged
