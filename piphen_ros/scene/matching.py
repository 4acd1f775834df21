"""Deciding whether two estimates are of the same object."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from piphen_ros.scene.objects import UNKNOWN, SceneObject


def same_place(a: SceneObject, b: SceneObject) -> bool:
    """Whether two estimates look alike and agree on position, given their uncertainty."""
    if a.color != b.color or (a.label != b.label and UNKNOWN not in {a.label, b.label}):
        return False
    if a.label != b.label:  # The unknown one may be any visible part of the other.
        return a.distance(b.position) < max(a.footprint.extent, b.footprint.extent)
    return a.distance(b.position) < 0.035 + 2 * math.hypot(a.position_sigma, b.position_sigma)


def match(news: Sequence[SceneObject], olds: Sequence[SceneObject]) -> dict[int, SceneObject]:
    """Pair estimates one to one, by least total distance: the old one for each index of `news`."""
    costs = [[a.distance(b.position) if same_place(a, b) else math.inf for b in olds] for a in news]
    return {new: olds[old] for new, old in assign(costs).items()}


def assign(costs: Sequence[Sequence[float]]) -> dict[int, int]:
    """The column for each row: as many pairs of finite cost as possible, then the cheapest."""
    if not costs:
        return {}
    rows, columns = linear_sum_assignment(np.minimum(costs, 1e6))
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return {row: column for row, column in pairs if costs[row][column] < math.inf}
