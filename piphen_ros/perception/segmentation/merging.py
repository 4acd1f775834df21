"""Growing patches into objects, surest merges first."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from piphen_ros.perception.segmentation.cues import gather_cues
from piphen_ros.perception.segmentation.links import Links, relink, with_distant_pairs
from piphen_ros.perception.segmentation.patches import root
from piphen_ros.perception.segmentation.regions import Regions, combine
from piphen_ros.scene.kernel import Floats, Indices, kernel

Judge = Callable[[Floats, Indices, Indices], Floats]
"""From the cues, the links' ends and each patch's present region, to the links' log-odds."""

_ROUNDS = (3.5, 3.0, 2.5, 2.0, 1.5, 1.5, 1.0, 0.5, 0.0, -0.5, -1.0, -1.0, -1.0)
"""The log-odds that a merge needs in each round. They end below even, because the parts of a real
object fit together less well than those of the synthetic ones that the classifier knows."""
_FIRST_DISTANT_ROUND = 4
_CERTAIN = 2.5
"""With this much to spare, a region may merge more than once in a round."""


def merge(
    regions: Regions, links: Links, nearness: Floats, noise: float, judge: Judge
) -> tuple[Indices, Regions]:
    """Each patch's final region, and those regions.

    Every round judges the links afresh, so that doubtful ones are settled last, between whole faces
    or whole objects, when the evidence is best.
    """
    owner = np.arange(len(regions.sums), dtype=np.int32)
    odds = None
    for number, needed in enumerate(_ROUNDS):
        if number == _FIRST_DISTANT_ROUND:
            links, odds = with_distant_pairs(links, regions), None
        if odds is None:
            odds = judge(gather_cues(regions, links, nearness, noise), links.ends, owner)
        target, count = _choose(links.ends, odds, np.argsort(-odds), needed, len(regions.sums))
        if count < len(regions.sums):
            regions, links = combine(regions, target, count), relink(links, target, count)
            owner, odds = target[owner], None
    return owner, regions


@kernel
def _choose(
    ends: Indices, odds: Floats, order: NDArray[np.intp], needed: float, count: int
) -> tuple[Indices, int]:
    """Each region's number after one round of merges, and how many regions remain."""
    parent, merged = np.arange(count).astype(np.int32), np.zeros(count, np.bool_)
    for link in order:
        a, b = ends[link, 0], ends[link, 1]
        if odds[link] < needed:
            break
        if odds[link] > needed + _CERTAIN or not (merged[a] or merged[b]):
            a_root, b_root = root(parent, a), root(parent, b)
            parent[max(a_root, b_root)] = min(a_root, b_root)
            merged[a] = merged[b] = True
    target, total = np.empty(count, np.int32), 0
    for region in range(count):
        top = root(parent, region)
        target[region] = total if top == region else target[top]
        total += top == region
    return target, total
