"""The raised cells as small oriented pieces of surface."""

import math
from typing import NamedTuple

import numpy as np

from piphen_ros.perception.segmentation.grid import Grid
from piphen_ros.perception.segmentation.supports import Support
from piphen_ros.perception.segmentation.zones import RAISED, Zones
from piphen_ros.scene.kernel import Bytes, Floats, Indices, kernel

POSITION, NORMAL, COLOR, DEPTH = 0, 3, 6, 9
"""Where a surfel's values start. Positions [m] and normals are in the level frame, with z above
the surfel's own support. Colour is log brightness, then two chromaticities. Depth is in [m]."""
_MARGIN = 2
_TWIST, _SLANT, _CREASE = 0.005, 0.022, 0.012
"""Fractions of nearness. Within the first two, four cells are one surfel; the last is an edge."""
_TINT = 120
"""Four cells are not one surfel if their channels differ by more, in sum, across a diagonal."""
_LOG_BRIGHTNESS = (0.3 * np.log(np.arange(766) + 60.0)).astype(np.float32)


class Surfels(NamedTuple):
    """Single cells along edges, and squares of four where the surface is even.

    Attributes:
        owner: Each cell's surfel, or -1, shape (h, w).
        cells: The row and column of every cell that has one, shape (M, 2). None lies within two
            cells of the image's border.
        squares: Each surfel's top row, left column and side [cells], shape (N, 3).
        values: Its position, normal, colour and depth, shape (N, 10).
        focal: Of the grid [cells].
        noise: Standard deviation of depth at 1 m [m].
    """

    owner: Indices
    cells: Indices
    squares: Indices
    values: Floats
    focal: float
    noise: float


def lift(grid: Grid, zones: Zones, support: Support) -> Surfels:
    """Describe what is raised, in the level frame of `support`."""
    index, cells, squares = _tile(zones.zone, grid.nearness, grid.color)
    axes = support.axes.astype(np.float32)
    values = _describe(grid.nearness, grid.color, zones.height, squares, *grid.rays, axes)
    return Surfels(index, cells, squares, values, grid.camera.fx, support.noise)


@kernel
def _tile(zone: Bytes, nearness: Floats, color: Bytes) -> tuple[Indices, Indices, Indices]:
    index = np.full(zone.shape, -1, np.int32)
    cells, squares = np.empty((zone.size, 2), np.int32), np.empty((zone.size, 3), np.int32)
    count = total = 0
    for v in range(_MARGIN, zone.shape[0] - _MARGIN - 1, 2):
        upper, lower = zone[v], zone[v + 1]
        for pair in range(_MARGIN // 2, (len(upper) - _MARGIN) // 2):
            u = 2 * pair
            raised = (upper[u] == RAISED) + (upper[u + 1] == RAISED)
            raised += (lower[u] == RAISED) + (lower[u + 1] == RAISED)
            if raised == 0:
                continue
            whole = raised == 4 and _even(nearness, color, v, u)
            for k in range(4):
                y, x = v + k // 2, u + k % 2
                if not whole and (zone[y, x] != RAISED or _lonely(zone, y, x)):
                    continue
                if k == 0 or not whole:
                    squares[count, 0], squares[count, 1], squares[count, 2] = y, x, 1 + whole
                    count += 1
                index[y, x], cells[total, 0], cells[total, 1] = count - 1, y, x
                total += 1
    return index, cells[:total], squares[:count]


@kernel
def _even(nearness: Floats, color: Bytes, v: int, u: int) -> bool:
    a, b, c, d = nearness[v, u], nearness[v, u + 1], nearness[v + 1, u], nearness[v + 1, u + 1]
    falling = rising = np.int32(0)
    for k in range(3):
        falling += abs(np.int32(color[v, u, k]) - np.int32(color[v + 1, u + 1, k]))
        rising += abs(np.int32(color[v, u + 1, k]) - np.int32(color[v + 1, u, k]))
    flat = (abs(a + d - b - c) < _TWIST * a) & (abs(a - d) + abs(b - c) < _SLANT * a)
    return bool(flat & (max(falling, rising) < _TINT))


@kernel
def _lonely(zone: Bytes, v: int, u: int) -> bool:
    """Whether a raised cell is a mere speck of noise."""
    company = 0
    for dv in range(-1, 2):
        for du in range(-1, 2):
            company += zone[v + dv, u + du] == RAISED
    return company < 3


@kernel
def _mean(image: Floats, v: int, u: int, side: int) -> float:
    top, left = np.uint32(v), np.uint32(u)  # Unsigned indices need no check for wrapping round.
    bottom, right = np.uint32(v + side - 1), np.uint32(u + side - 1)
    return (
        float(image[top, left] + image[top, right] + image[bottom, left] + image[bottom, right]) / 4
    )


@kernel
def _slope(before: float, here: float, after: float) -> float:
    """The change per cell over two cells each way, or on the gentler side of an edge."""
    back, forth = here - before, after - here
    gentler = back if abs(back) < abs(forth) else forth
    one_sided = gentler / 2 if abs(gentler) < 0.1 * here else 0.0
    return (back + forth) / 4 if abs(forth - back) < _CREASE * here else one_sided


@kernel
def _describe(
    nearness: Floats,
    color: Bytes,
    height: Floats,
    squares: Indices,
    right: Floats,
    down: Floats,
    axes: Floats,
) -> Floats:
    values = np.empty((len(squares), 10), np.float32)
    fx, fy = 1 / (right[1] - right[0]), 1 / (down[1] - down[0])
    for i in range(len(squares)):
        v, u, side = squares[i, 0], squares[i, 1], squares[i, 2]
        x, y = (right[u] + right[u + side - 1]) / 2, (down[v] + down[v + side - 1]) / 2
        w = _mean(nearness, v, u, side)
        # Where nearness is a x + b y + c, the surface's normal lies along (a, b, c).
        a = fx * _slope(_mean(nearness, v, u - 2, side), w, _mean(nearness, v, u + 2, side))
        b = fy * _slope(_mean(nearness, v - 2, u, side), w, _mean(nearness, v + 2, u, side))
        c = w - a * x - b * y
        scale, z = -1 / math.sqrt(a * a + b * b + c * c), 1 / w
        for k in range(3):
            values[i, POSITION + k] = (axes[k, 0] * x + axes[k, 1] * y + axes[k, 2]) * z
            values[i, NORMAL + k] = (axes[k, 0] * a + axes[k, 1] * b + axes[k, 2] * c) * scale
        values[i, POSITION + 2], values[i, DEPTH] = _mean(height, v, u, side), z
        red, green, blue = (
            np.int32(color[v, u, 0]),
            np.int32(color[v, u, 1]),
            np.int32(color[v, u, 2]),
        )
        share = 1 / (red + green + blue + 60)
        values[i, COLOR] = _LOG_BRIGHTNESS[red + green + blue]
        values[i, COLOR + 1] = (red - green) * share
        values[i, COLOR + 2] = (red + green - 2 * blue) * share / 2
    return values
