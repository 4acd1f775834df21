"""Sums that describe the borders between regions."""

import math
from typing import NamedTuple

import numpy as np

from piphen_ros.perception.segmentation.regions import BOTTOM, COUNT, HEADINGS, TOP, Regions
from piphen_ros.perception.segmentation.surfels import COLOR, DEPTH, NORMAL, Surfels
from piphen_ros.scene.kernel import Floats, Indices, kernel

# Columns of `Links.sums`. The first six are summed over all facing cells, the next five over those
# that touch in space. The last two change sign when a link's ends are swapped.
LENGTH, GAP, HOLE, CONTRAST, FAR_CONTRAST, LEVEL = range(6)
TOUCHING, ALIGNMENT, CONVEXITY, ROUGHNESS, CONCAVE = range(6, 11)
STEP, BEHIND = 11, 12
COLUMNS = 13

_WIDEST_HOLE = 8
_SET_BACK = 2
"""Normals are blurred at a border, so read them this many cells inside."""
_FURTHEST_PART = 0.16
_SMALLEST_PART = 10


class Links(NamedTuple):
    """One row for each pair of regions that might be one object.

    Attributes:
        ends: The two regions, lower number first, shape (L, 2).
        sums: Along their common border, shape (L, COLUMNS); zero if they have none.
    """

    ends: Indices
    sums: Floats


@kernel
def find_links(surfels: Surfels, nearness: Floats, patch: Indices, count: int) -> Links:
    """Link the patches that face each other, directly or across a hole in the depth."""
    index, squares, values = surfels.owner, surfels.squares, surfels.values
    height, width = index.shape
    most, total = 2 * len(surfels.cells), 0
    ends, sums = np.empty((most, 2), np.int32), np.empty((most, COLUMNS), np.float32)
    for i in range(len(patch)):
        side = squares[i, 2]
        for dv, du in ((0, 1), (1, 0)):
            v, u = squares[i, 0] + dv * (side - 1), squares[i, 1] + du * (side - 1)
            y, x, hole = v + dv, u + du, 0
            while nearness[y, x] == 0 and hole < _WIDEST_HOLE and y < height - 1 and x < width - 1:
                y, x, hole = y + dv, x + du, hole + 1
            j = index[y, x]
            if j < 0 or patch[j] == patch[i] or min(patch[i], patch[j]) < 0:
                continue
            inner_i = _inside(index[v - _SET_BACK * dv, u - _SET_BACK * du], i, patch, values)
            inner_j = _inside(index[y + _SET_BACK * dv, x + _SET_BACK * du], j, patch, values)
            apart = (side + squares[j, 2] + hole + 4) / 2
            slack = values[i, DEPTH] * apart / surfels.focal + 2 * surfels.noise
            _measure(sums, total, values, i, j, inner_i, inner_j, slack)
            ends[total, 0], ends[total, 1], sums[total, HOLE] = patch[i], patch[j], hole
            for k in range(COLUMNS):
                sums[total, k] *= side
            total += 1
    return relink(Links(ends[:total], sums[:total]), np.arange(count).astype(np.int32), count)


@kernel
def _inside(inner: int, edge: int, patch: Indices, values: Floats) -> int:
    if inner < 0:
        return edge
    level = abs(values[inner, DEPTH] - values[edge, DEPTH]) < 0.012 * values[edge, DEPTH]
    return inner if level or patch[inner] == patch[edge] else edge


@kernel
def _measure(
    sums: Floats, row: int, values: Floats, i: int, j: int, in_i: int, in_j: int, slack: float
) -> None:
    gap = contrast = far_contrast = alignment = above_i = above_j = 0.0
    for k in range(3):
        gap += (values[j, k] - values[i, k]) ** 2
        contrast += abs(values[j, COLOR + k] - values[i, COLOR + k])
        far_contrast += abs(values[in_j, COLOR + k] - values[in_i, COLOR + k])
        alignment += values[in_i, NORMAL + k] * values[in_j, NORMAL + k]
        above_i += (values[in_j, k] - values[in_i, k]) * values[in_i, NORMAL + k]
        above_j += (values[in_i, k] - values[in_j, k]) * values[in_j, NORMAL + k]
    gap = math.sqrt(gap)
    touching = gap < slack
    sums[row, LENGTH], sums[row, GAP] = 1, min(gap, 0.1)
    sums[row, CONTRAST], sums[row, FAR_CONTRAST] = contrast, far_contrast
    sums[row, LEVEL] = (values[i, 2] + values[j, 2]) / 2
    sums[row, TOUCHING], sums[row, ALIGNMENT] = touching, touching * alignment
    sums[row, CONVEXITY] = -(above_i + above_j) * touching
    sums[row, ROUGHNESS] = abs(above_i - above_j) * touching
    sums[row, CONCAVE] = touching and max(above_i, above_j) > 0.002
    sums[row, STEP] = (above_i - above_j) * touching
    sums[row, BEHIND] = min(max(values[j, DEPTH] - values[i, DEPTH], -0.05), 0.05)


@kernel
def relink(links: Links, target: Indices, count: int) -> Links:
    """The links after region `i` has become `target[i]`, with parallel ones summed."""
    ends, sums = np.empty_like(links.ends), np.empty_like(links.sums)
    latest, previous = np.full(count, -1, np.int32), np.empty(len(ends), np.int32)
    total = 0
    for old in range(len(ends)):
        a, b = target[links.ends[old, 0]], target[links.ends[old, 1]]
        if a == b:
            continue
        low, high, sign = (a, b, 1) if a < b else (b, a, -1)
        new = latest[high]
        while new >= 0 and ends[new, 0] != low:
            new = previous[new]
        if new < 0:
            new, total = total, total + 1
            previous[new], latest[high] = latest[high], new
            ends[new, 0], ends[new, 1] = low, high
            for k in range(COLUMNS):
                sums[new, k] = 0
        for k in range(COLUMNS):
            sums[new, k] += links.sums[old, k] if k < STEP else sign * links.sums[old, k]
    return Links(ends[:total], sums[:total])


@kernel
def with_distant_pairs(links: Links, regions: Regions) -> Links:
    """Also link regions that share no border, but that an occluder might have parted."""
    reach, count = regions.reach, len(regions.reach)
    parts = np.flatnonzero(regions.sums[:, COUNT] >= _SMALLEST_PART)
    ends, total = np.empty((len(links.ends) + len(parts) ** 2 // 2, 2), np.int32), len(links.ends)
    for row in range(total):
        ends[row, 0], ends[row, 1] = links.ends[row, 0], links.ends[row, 1]
    for place, a in enumerate(parts):
        for b in parts[:place]:
            gap = -min(reach[a, TOP] + reach[b, BOTTOM], reach[b, TOP] + reach[a, BOTTOM])
            for k in range(HEADINGS):
                gap = max(gap, -reach[a, k] - reach[b, (k + HEADINGS // 2) % HEADINGS])
            smaller = min(regions.sums[a, COUNT], regions.sums[b, COUNT])
            if gap < min(_FURTHEST_PART, 0.015 * math.sqrt(smaller)):
                ends[total, 0], ends[total, 1] = b, a
                total += 1
    sums = np.zeros((total, COLUMNS), np.float32)
    for row in range(len(links.ends)):
        for k in range(COLUMNS):
            sums[row, k] = links.sums[row, k]
    return relink(Links(ends[:total], sums), np.arange(count).astype(np.int32), count)
