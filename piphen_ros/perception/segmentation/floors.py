"""The floors of bowls and plates, which can lie too close to the support for depth to show."""

import numpy as np

from piphen_ros.perception.segmentation.zones import SURFACE
from piphen_ros.scene.kernel import Bytes, Floats, Indices, kernel

_WIDEST = 0.3
"""The widest floor [rad]."""
_CLEARLY = 30
"""The margin by which a colour must be nearer the rim's than the support's."""


@kernel
def fill_floors(
    labels: Indices,
    cells: Indices,
    zone: Bytes,
    nearness: Floats,
    color: Bytes,
    ground: Bytes,
    focal: float,
) -> None:
    """Give an object the surface that it encloses on three sides, if that has its colour.

    The support's own colour shows through the loop of a handle, which therefore stays open.

    Args:
        labels: The objects, changed in place, shape (h, w).
        cells: Rows and columns that include all of the objects' cells, shape (N, 2).
        zone: Each cell's zone.
        nearness: Each cell's 1 / depth [1/m].
        color: Each cell's RGB.
        ground: The support's own RGB, in an image of any size.
        focal: The grid's focal length [cells].
    """
    reach, (height, width) = int(_WIDEST * focal), labels.shape
    for i in range(len(cells)):
        v, u = cells[i, 0], cells[i, 1]
        own = labels[v, u]
        if own == 0 or labels[v, u + 1] or zone[v, u + 1] == 0:
            continue
        span = _distance(labels, zone, nearness, v, u, 0, 1, own, reach)
        bare = ground[v * ground.shape[0] // height, u * ground.shape[1] // width]
        for x in range(u + 1, u + span):
            like_rim = like_ground = 0
            for k in range(3):
                tint = np.int32(color[v, x, k])
                like_rim -= abs(2 * tint - color[v, u, k] - color[v, u + span, k])
                like_ground -= 2 * abs(tint - bare[k])
            if nearness[v, x] <= 0 or like_rim < like_ground + _CLEARLY:
                continue
            above = _distance(labels, zone, nearness, v, x, -1, 0, own, reach)
            if above or _distance(labels, zone, nearness, v, x, 1, 0, own, reach):
                labels[v, x] = own


@kernel
def _distance(
    labels: Indices,
    zone: Bytes,
    nearness: Floats,
    v: int,
    u: int,
    dv: int,
    du: int,
    own: int,
    reach: int,
) -> int:
    """The steps over unlabelled cells to the label `own`, or 0 if something else comes first."""
    for steps in range(1, reach):
        y, x = v + steps * dv, u + steps * du
        if not (0 <= y < labels.shape[0] and x < labels.shape[1]):
            break
        if labels[y, x] or (zone[y, x] < SURFACE and nearness[y, x] != 0):
            return steps if labels[y, x] == own else 0
    return 0
