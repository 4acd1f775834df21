"""What lies just beyond the outline of each region."""

from typing import NamedTuple

import numpy as np

from piphen_ros.perception.segmentation.zones import ELSEWHERE, SURFACE, TOO_HIGH
from piphen_ros.scene.kernel import Bytes, Floats, Indices, kernel

FARTHER, TOUCHING, NEARER, IGNORED, BLIND, BORDER, TALLER, SINKING = range(8)
"""A surface behind, against or in front of it; ignored pixels; a big hole; the image's border; or
its own surface, going on above the greatest height for an object, or on down past the support."""
UP, DOWN, LEFT, RIGHT = range(4)

_BIG_HOLE = 0.055
"""Wider than the shadow that an object casts in a depth image [rad]."""
_SKIRT = 0.025
"""How far below a foot to check that the support is still there [m]."""
_STEP = 0.02
"""A larger relative change in nearness is a step from one surface to another."""


class Outlines(NamedTuple):
    """Counts of outline cells. Row 0 stands for no region.

    Attributes:
        beyond: By region, direction in the image and what lies there, shape (R + 1, 4, 8).
        rests: Where one region's underside touches or hides behind another, shape (R + 1, R + 1).
    """

    beyond: Indices
    rests: Indices


@kernel
def trace(
    labels: Indices, count: int, cells: Indices, nearness: Floats, zone: Bytes, focal: float
) -> Outlines:
    """Look outwards from those of `cells` that lie on an outline, across any hole."""
    beyond, rests = (
        np.zeros((count + 1, 4, 8), np.int32),
        np.zeros((count + 1, count + 1), np.int32),
    )
    height, width = labels.shape
    for i in range(len(cells)):
        v, u = cells[i, 0], cells[i, 1]
        own, w = labels[v, u], nearness[v, u]
        if (
            own == 0
            or labels[v - 1, u] == labels[v + 1, u] == labels[v, u - 1] == labels[v, u + 1] == own
        ):
            continue
        for direction, (dv, du) in enumerate(((-1, 0), (1, 0), (0, -1), (0, 1))):
            y, x, hole = v + dv, u + du, 0
            # Whether something has a roof over it matters however far the look upwards must go.
            limit = _BIG_HOLE * focal * (4 if direction == UP else 1)
            while 1 < y < height - 2 and 1 < x < width - 2 and nearness[y, x] == 0 and hole < limit:
                y, x, hole = y + dv, x + du, hole + 1
            if labels[y, x] == own:
                continue
            inside = 1 < y < height - 2 and 1 < x < width - 2
            kind = _kind(w, nearness[y, x], zone[y, x], inside, hole > _BIG_HOLE * focal / 2)
            if direction == DOWN and zone[y, x] == SURFACE:
                lower = min(y + int(_SKIRT * focal * w) + 1, height - 1)
                if kind == NEARER or (zone[lower, x] == ELSEWHERE and nearness[lower, x] > 0):
                    kind = SINKING
            beyond[own, direction, kind] += 1
            if direction == DOWN and kind in (TOUCHING, NEARER):
                rests[own, labels[y, x]] += 1
    return Outlines(beyond, rests)


@kernel
def _kind(here: float, there: float, zone: int, inside: bool, past_hole: bool) -> int:
    if not inside:
        return BLIND if past_hole else BORDER
    if there <= 0:
        return IGNORED if there < 0 else BLIND
    if abs(there - here) < _STEP * here:
        return TALLER if zone == TOO_HIGH else TOUCHING
    return NEARER if there > here else FARTHER
