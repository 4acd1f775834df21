"""Cutlery too flat for depth to show, found by its colour against a plain surface."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from piphen_ros.perception.segmentation.grid import Grid
from piphen_ros.perception.segmentation.supports import Support
from piphen_ros.perception.segmentation.zones import RAISED, SURFACE, Zones
from piphen_ros.scene.kernel import Bytes, Floats, Indices, kernel

_BLOCK = 8
"""The surface's own colour is estimated once for each square of this many cells."""
_HUE_CHANGE, _DARKER, _BRIGHTER = 0.09, 0.55, 1.3
"""A shadow keeps the surface's hue, and indoors more than half of its brightness."""
_LOW = 0.025
"""Cutlery rises no further than this [m]."""
_LENGTHS, _WIDTHS, _SLENDERNESS = (0.09, 0.34), (0.005, 0.05), 3.5
_PLAIN = 0.75
"""The share of a surface, and of a find's surroundings, that must have the surface's colour."""
_SURROUND = 4
_PATTERN = 24
"""More marks than this are a pattern."""
_SEED_STEP, _FEWEST, _MOST = 3, 20, 3000
"""Marks are looked for at every few cells, and have a bounded number of them."""
_NEITHER, _PLAIN_CELL, _ODD_CELL = range(3)

_Images = tuple[Bytes, Bytes, Bytes, Floats]
"""Each cell's colour, each block's bare colour, and each cell's zone and height."""


def ground_colors(grid: Grid, zones: Zones) -> Bytes:
    """The RGB of the bare surface, shading included, for each block of cells."""
    return np.asarray(cv2.medianBlur(_bare_colors(grid.color, zones.zone), 5))


def find_flatware(grid: Grid, zones: Zones, ground: Bytes, support: Support) -> Iterator[Indices]:
    """The rows and columns, shape (N, 2), of each slender mark that lies alone on plain surface.

    That rules out wood grain and chequers, whose surroundings are not plain, and the shadows and
    colour fringes of objects, which lie against those objects.
    """
    cells, ends = _lone_marks((grid.color, ground, zones.zone, zones.height))
    if len(ends) > _PATTERN:
        return
    for start, end in pairwise([0, *ends.tolist()]):
        mark = cells[start:end]
        if _is_slender(mark, grid, support):
            yield mark


def _is_slender(cells: Indices, grid: Grid, support: Support) -> bool:
    rays = np.column_stack(
        [grid.rays[0][cells[:, 1]], grid.rays[1][cells[:, 0]], np.ones(len(cells))]
    )
    level = rays @ support.axes.T
    flat = level[:, :2] * (support.drop / np.maximum(-level[:, 2:], 1e-3))
    width, length = sorted(cv2.minAreaRect(flat.astype(np.float32))[1])
    fits = _LENGTHS[0] < length < _LENGTHS[1] and _WIDTHS[0] < width < _WIDTHS[1]
    return fits and length > _SLENDERNESS * width


@kernel
def _bare_colors(color: Bytes, zone: Bytes) -> Bytes:
    """The colour at each block's corner if that is bare surface, or else the median of those."""
    samples, bare = color[::_BLOCK, ::_BLOCK].copy(), zone[::_BLOCK, ::_BLOCK].ravel() == SURFACE
    flat = samples.reshape(-1, 3)
    for channel in range(3):
        counts, median = np.zeros(256, np.int32), 0
        for i in range(len(bare)):
            counts[flat[i, channel]] += bare[i]
        remaining = counts.sum() // 2 - counts[0]
        while remaining > 0:
            median += 1
            remaining -= counts[median]
        for i in range(len(bare)):
            flat[i, channel] = flat[i, channel] if bare[i] else median
    return samples


@kernel
def _state(images: _Images, v: int, u: int) -> int:
    """Whether a low cell has the surface's own colour."""
    color, ground, zone, height = images
    if zone[v, u] != SURFACE and (zone[v, u] != RAISED or height[v, u] > _LOW):
        return _NEITHER
    y, x = v // _BLOCK, u // _BLOCK
    seen = 30.0 + color[v, u, 0] + color[v, u, 1] + color[v, u, 2]
    usual = 30.0 + ground[y, x, 0] + ground[y, x, 1] + ground[y, x, 2]
    hue = abs((color[v, u, 0] + 10.0) * usual - (ground[y, x, 0] + 10.0) * seen)
    hue += abs((color[v, u, 2] + 10.0) * usual - (ground[y, x, 2] + 10.0) * seen)
    odd = (hue > _HUE_CHANGE * seen * usual) | (seen < _DARKER * usual) | (seen > _BRIGHTER * usual)
    return _ODD_CELL if odd else _PLAIN_CELL


@kernel
def _lone_marks(images: _Images) -> tuple[Indices, Indices]:
    """The cells of the marks worth measuring, one mark after another, and where each ends."""
    zone = images[2]
    seeds, count, bare = np.empty((zone.size // 4, 2), np.int32), 0, 0
    for v in range(2, zone.shape[0] - 2, _SEED_STEP):
        for u in range(2, zone.shape[1] - 2, _SEED_STEP):
            if zone[v, u] != SURFACE:
                continue
            bare += 1
            nearby = max(zone[v - 2, u], zone[v + 2, u], zone[v, u - 2], zone[v, u + 2])
            if nearby == SURFACE and _state(images, v, u) == _ODD_CELL:
                seeds[count, 0], seeds[count, 1] = v, u
                count += 1
    cells, ends = np.empty((zone.size, 2), np.int32), np.empty(count, np.int32)
    taken, start, kept = np.zeros(zone.shape, np.uint8), 0, 0
    for seed in range(count if count < (1 - _PLAIN) * bare else 0):
        if not taken[seeds[seed, 0], seeds[seed, 1]]:
            end = _flood(images, taken, cells, start, seeds[seed, 0], seeds[seed, 1])
            if _FEWEST <= end - start <= _MOST and _lies_alone(images, taken, cells[start:end]):
                ends[kept], start, kept = end, end, kept + 1
            else:
                _retire(taken, cells[start:end])
    return cells[:start], ends[:kept]


@kernel
def _flood(images: _Images, taken: Bytes, cells: Indices, start: int, v: int, u: int) -> int:
    """Append the odd cells connected to one, and return where they end."""
    cells[start, 0], cells[start, 1], taken[v, u] = v, u, 1
    end, (height, width) = start + 1, taken.shape
    while start < end:
        v, u, start = cells[start, 0], cells[start, 1], start + 1
        for y in range(max(v - 1, 2), min(v + 2, height - 2)):
            for x in range(max(u - 1, 2), min(u + 2, width - 2)):
                if not taken[y, x] and _state(images, y, x) == _ODD_CELL:
                    cells[end, 0], cells[end, 1], taken[y, x] = y, x, 1
                    end += 1
    return end


@kernel
def _retire(taken: Bytes, cells: Indices) -> None:
    """Keep a refused mark from being flooded again, but let it count as clutter."""
    for i in range(len(cells)):
        taken[cells[i, 0], cells[i, 1]] = 2


@kernel
def _lies_alone(images: _Images, taken: Bytes, cells: Indices) -> bool:
    plain = around = 0
    for i in range(len(cells)):
        for dv, du in ((-1, 0), (1, 0), (0, -1), (0, 1)):
            y = min(max(cells[i, 0] + _SURROUND * dv, 0), taken.shape[0] - 1)
            x = min(max(cells[i, 1] + _SURROUND * du, 0), taken.shape[1] - 1)
            around += taken[y, x] != 1
            plain += _state(images, y, x) == _PLAIN_CELL
    return bool(plain > _PLAIN * around and around > 0.6 * len(cells))
