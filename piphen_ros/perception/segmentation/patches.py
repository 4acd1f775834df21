"""Grouping surfels into patches, each small and even enough to lie on one object."""

import math

import numpy as np

from piphen_ros.perception.segmentation.surfels import COLOR, DEPTH, NORMAL, Surfels
from piphen_ros.scene.kernel import Floats, Indices, kernel

_LEVELS = 64
"""Joins are sorted into this many levels of cost, which takes linear time."""
_SMALLEST, _LARGEST, _SPECK = 14, 300, 4
"""Patch sizes [cells]."""
_COLOR_WEIGHT = 3.0
_UNEVEN = 0.36
"""Patches stay apart if their mean normals and weighted colours are further apart than this."""


@kernel
def root(parent: Indices, item: int) -> int:
    """The representative of an item's set in a union-find forest."""
    at = np.uint32(item)
    while parent[at] != at:
        parent[at] = parent[np.uint32(parent[at])]
        at = np.uint32(parent[at])
    return int(at)


@kernel
def find_patches(surfels: Surfels) -> tuple[Indices, int]:
    """Each surfel's patch, or -1 for a speck, and the number of patches.

    Neighbours are joined from the most alike to the least, as in Kruskal's algorithm, while their
    patches agree on average. Patches left too small then join their most alike neighbour.
    """
    joins, count = _sorted_joins(surfels), len(surfels.values)
    parent, size = np.arange(count).astype(np.int32), surfels.squares[:, 2] * surfels.squares[:, 2]
    means = np.empty((count, 6), np.float32)
    for i in range(count):
        for k in range(3):
            means[i, k] = surfels.values[i, NORMAL + k]
            means[i, 3 + k] = surfels.values[i, COLOR + k] * _COLOR_WEIGHT
    pending = len(joins)
    for tidying in (False, True):
        refused = 0
        for j in range(pending):
            a, b = root(parent, joins[j, 0]), root(parent, joins[j, 1])
            if a == b:
                continue
            a, b = (a, b) if size[a] >= size[b] else (b, a)
            if size[b] < _SMALLEST if tidying else _agree(means, size, a, b):
                parent[b] = a
                size[a] += size[b]
                share = np.float32(size[b]) / np.float32(size[a])
                for k in range(6):
                    means[a, k] += share * (means[b, k] - means[a, k])
            elif size[b] < _SMALLEST:
                joins[refused, 0], joins[refused, 1] = a, b
                refused += 1
        pending = refused
    return _number(parent, size)


@kernel
def _agree(means: Floats, size: Indices, a: int, b: int) -> bool:
    distance = np.float32(0)
    for k in range(6):
        distance += (means[a, k] - means[b, k]) ** 2
    return bool((distance < _UNEVEN**2) & (size[a] + size[b] <= _LARGEST))


@kernel
def _number(parent: Indices, size: Indices) -> tuple[Indices, int]:
    patch, count = np.full(len(parent), -1, np.int32), 0
    for i in range(len(parent)):
        top = root(parent, i)
        if patch[top] < 0 and size[top] >= _SPECK:
            patch[top] = count
            count += 1
        patch[i] = patch[top]
    return patch, count


@kernel
def _sorted_joins(surfels: Surfels) -> Indices:
    """Pairs of neighbours with no step in depth between them, most alike first, shape (M, 2)."""
    index, squares, values = surfels.owner, surfels.squares, surfels.values
    pairs, count = np.empty((4 * len(squares), 3), np.int32), 0
    starts = np.zeros(_LEVELS + 1, np.int32)
    for i in range(len(squares)):
        v, u, side = squares[i, 0], squares[i, 1], squares[i, 2]
        z, last = values[i, DEPTH], -1
        slack = z * (0.7 / surfels.focal + 1.5 * surfels.noise * z)
        for k in range(2 * side):
            j = index[v + k, u + side] if k < side else index[v + side, u + k - side]
            if j < 0 or j == last:
                continue
            level, last = _level(values, i, j, slack, side + squares[j, 2]), j
            if level >= 0:
                pairs[count, 0], pairs[count, 1], pairs[count, 2] = i, j, level
                starts[level + 1] += 1
                count += 1
    for level in range(_LEVELS):
        starts[level + 1] += starts[level]
    joins = np.empty((count, 2), np.int32)
    for j in range(count):
        place = starts[pairs[j, 2]]
        joins[place, 0], joins[place, 1] = pairs[j, 0], pairs[j, 1]
        starts[pairs[j, 2]] += 1
    return joins


@kernel
def _level(values: Floats, i: int, j: int, slack: float, sides: int) -> int:
    """How unlike two neighbours are, or -1 if they are well over `slack` [m] out of line."""
    off_i = off_j = bend = tint = np.float32(0)
    for k in range(3):
        offset = values[j, k] - values[i, k]
        off_i += offset * values[i, NORMAL + k]
        off_j += offset * values[j, NORMAL + k]
        bend += (values[i, NORMAL + k] - values[j, NORMAL + k]) ** 2
        tint += (values[i, COLOR + k] - values[j, COLOR + k]) ** 2
    step = max(abs(off_i), abs(off_j)) / slack
    if step > 1.5 or abs(values[j, DEPTH] - values[i, DEPTH]) > 3 * sides * slack:
        return -1
    return min(int(32 * math.sqrt(bend + _COLOR_WEIGHT**2 * tint + step * step)), _LEVELS - 1)
