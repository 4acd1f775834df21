"""The evidence on whether two regions are one object, as the merge classifier reads it."""

import math

import numpy as np

from piphen_ros.perception.segmentation import links as border
from piphen_ros.perception.segmentation import profiles as p
from piphen_ros.perception.segmentation import regions as r
from piphen_ros.perception.segmentation.links import Links
from piphen_ros.perception.segmentation.profiles import profile, soften, spread_along
from piphen_ros.perception.segmentation.regions import Regions
from piphen_ros.scene.kernel import Floats, kernel
from piphen_ros.scene.pose import Array

_PLACEMENT = 3 * p.TRAITS
_EXTENT = _PLACEMENT + 11
_COLOR = _EXTENT + 7
_BORDER = _COLOR + 3
_CHORDS = _BORDER + 16
CUES = _CHORDS + 8
_INSET = 0.2
"""Chords start this fraction of the way from a region's extreme to its middle."""


@kernel
def gather_cues(regions: Regions, links: Links, nearness: Floats, noise: float) -> Floats:
    """For each link: the larger region, the smaller, their union and their relation; (L, CUES)."""
    sums, reach, corners = regions
    ends, count = links.ends, len(links.ends)
    joint_sums, joint_reach = (
        np.empty((count, r.HISTOGRAM)),
        np.empty((count, r.REACHES), np.float32),
    )
    for row in range(count):
        for k in range(r.HISTOGRAM):
            joint_sums[row, k] = sums[ends[row, 0], k] + sums[ends[row, 1], k]
        for k in range(r.REACHES):
            joint_reach[row, k] = max(reach[ends[row, 0], k], reach[ends[row, 1], k])
    single, joint = profile(sums, reach), profile(joint_sums, joint_reach)
    anchors = _anchors(sums, corners)

    cues = np.empty((count, CUES), np.float32)
    for row in range(count):
        a, b = ends[row, 0], ends[row, 1]
        a, b, sign = (a, b, 1.0) if sums[a, r.COUNT] >= sums[b, r.COUNT] else (b, a, -1.0)
        for k in range(p.TRAITS):
            cues[row, k] = single[a, k]
            cues[row, p.TRAITS + k] = single[b, k]
            cues[row, 2 * p.TRAITS + k] = joint[row, k] - single[a, k]
        _placement(cues, row, sums, single, a, b)
        _extent(cues, row, reach, a, b)
        _color(cues, row, sums, a, b)
        _border(cues, row, links.sums, sign, sums, reach, a, b)
        _chords(cues, row, anchors, nearness, a, b)
        cues[row, CUES - 3] = soften(sums[b, r.COUNT], 40.0)
        cues[row, CUES - 2] = math.sqrt(sums[b, r.COUNT] / sums[a, r.COUNT])
        cues[row, CUES - 1] = soften(noise / anchors[a, r.CORNERS, 2] ** 2, 0.002)
    return cues


@kernel
def _placement(cues: Floats, row: int, sums: Array, single: Floats, a: int, b: int) -> None:
    """How each region lies relative to the other's plane and axis."""
    parallel = above_a = above_b = squareness = 0.0
    for k in range(3):
        offset = single[b, p.CENTER + k] - single[a, p.CENTER + k]
        parallel += single[a, p.FACING + k] * single[b, p.FACING + k]
        above_a += offset * single[a, p.FACING + k]
        above_b -= offset * single[b, p.FACING + k]
    for k, weight in enumerate((1, 2, 2, 1, 2, 1)):
        squareness += weight * sums[a, r.NN + k] * sums[b, r.NN + k]
    cues[row, _PLACEMENT] = soften(1 - parallel, 0.15)
    cues[row, _PLACEMENT + 1] = abs(parallel)
    cues[row, _PLACEMENT + 2] = squareness / (sums[a, r.COUNT] * sums[b, r.COUNT])
    cues[row, _PLACEMENT + 3] = soften(above_a, 0.008)
    cues[row, _PLACEMENT + 4] = soften(above_b, 0.008)
    for k, (own, other) in enumerate(((a, b), (b, a))):
        x, y, z = single[own, p.FACING], single[own, p.FACING + 1], single[own, p.FACING + 2]
        cues[row, _PLACEMENT + 5 + k] = soften(spread_along(sums, other, x, y, z), 0.005)
        # The other's root-mean-square distance from this one's axis, against this one's own.
        x, y = single[own, p.AXIS], single[own, p.AXIS + 1]
        square = (sums[other, r.PP] + sums[other, r.PP + 3]) / sums[other, r.COUNT] + x * x + y * y
        square -= 2 * (x * single[other, p.CENTER] + y * single[other, p.CENTER + 1])
        cues[row, _PLACEMENT + 7 + k] = soften(math.sqrt(abs(square)) - single[own, p.RADIUS], 0.01)
    dx, dy = single[a, p.AXIS] - single[b, p.AXIS], single[a, p.AXIS + 1] - single[b, p.AXIS + 1]
    cues[row, _PLACEMENT + 9] = soften(math.sqrt(dx * dx + dy * dy), 0.03)
    cues[row, _PLACEMENT + 10] = soften(single[b, p.CENTER + 2] - single[a, p.CENTER + 2], 0.03)


@kernel
def _extent(cues: Floats, row: int, reach: Floats, a: int, b: int) -> None:
    """How their footprints and their spans of height overlap."""
    gap, overhang, mismatch = -1.0, -1.0, 1.0
    for k in range(r.HEADINGS):
        opposite = (k + r.HEADINGS // 2) % r.HEADINGS
        beyond, behind = reach[b, k] - reach[a, k], reach[b, opposite] - reach[a, opposite]
        gap = max(gap, -reach[a, k] - reach[b, opposite])
        overhang, mismatch = max(overhang, beyond), min(mismatch, abs(beyond) + abs(behind))
    cues[row, _EXTENT] = soften(gap, 0.02)
    cues[row, _EXTENT + 1] = soften(overhang, 0.015)
    cues[row, _EXTENT + 2] = soften(mismatch, 0.01)
    cues[row, _EXTENT + 3] = soften(reach[b, r.TOP] - reach[a, r.TOP], 0.008)
    cues[row, _EXTENT + 4] = soften(reach[b, r.BOTTOM] - reach[a, r.BOTTOM], 0.01)
    cues[row, _EXTENT + 5] = soften(reach[a, r.TOP] + reach[b, r.BOTTOM], 0.01)
    cues[row, _EXTENT + 6] = soften(reach[b, r.TOP] + reach[a, r.BOTTOM], 0.01)


@kernel
def _color(cues: Floats, row: int, sums: Array, a: int, b: int) -> None:
    per_a, per_b, common = 1 / sums[a, r.COUNT], 1 / sums[b, r.COUNT], 0.0
    bright = sums[a, r.TINT] * per_a - sums[b, r.TINT] * per_b
    red = sums[a, r.TINT + 1] * per_a - sums[b, r.TINT + 1] * per_b
    yellow = sums[a, r.TINT + 2] * per_a - sums[b, r.TINT + 2] * per_b
    for k in range(r.HISTOGRAM, r.SUMS):
        common += min(sums[a, k] * per_a, sums[b, k] * per_b)
    cues[row, _COLOR] = soften(abs(bright), 0.1)
    cues[row, _COLOR + 1] = soften(math.sqrt(red * red + yellow * yellow), 0.06)
    cues[row, _COLOR + 2] = common


@kernel
def _border(
    cues: Floats, row: int, seam: Floats, sign: float, sums: Array, reach: Floats, a: int, b: int
) -> None:
    """What their common border looks like. All zero if they have none."""
    length, touching = float(seam[row, border.LENGTH]), float(seam[row, border.TOUCHING])
    per_cell, per_touch = 1 / max(length, 1.0), 1 / max(touching, 1.0)
    level, present = seam[row, border.LEVEL] * per_cell, min(length, 1.0)
    for k, cue in enumerate(
        (
            soften(length, 8.0),
            soften(length / math.sqrt(sums[b, r.COUNT]), 1.0),
            touching * per_cell,
            soften(touching, 8.0),
            soften(seam[row, border.GAP] * per_cell, 0.015),
            soften(seam[row, border.HOLE] * per_cell, 2.0),
            soften(seam[row, border.CONTRAST] * per_cell, 0.1),
            soften(seam[row, border.FAR_CONTRAST] * per_cell, 0.15),
            soften(sign * seam[row, border.BEHIND] * per_cell, 0.01),
            soften((touching - seam[row, border.ALIGNMENT]) * per_touch, 0.15),
            soften(seam[row, border.CONVEXITY] * per_touch, 0.003),
            soften(seam[row, border.ROUGHNESS] * per_touch, 0.003),
            soften(sign * seam[row, border.STEP] * per_touch, 0.003),
            seam[row, border.CONCAVE] * per_touch,
            soften(reach[a, r.TOP] - level, 0.015) * present,
            soften(reach[b, r.TOP] - level, 0.015) * present,
        )
    ):
        cues[row, _BORDER + k] = cue


@kernel
def _anchors(sums: Array, corners: Floats) -> Floats:
    """Each region's extremes, drawn in a little, then its middle, as (row, column, nearness)."""
    anchors = np.empty((len(sums), r.CORNERS + 1, 3), np.float32)
    for i in range(len(sums)):
        for axis in range(3):
            middle = anchors[i, r.CORNERS, axis] = sums[i, r.PIXEL + axis] / sums[i, r.COUNT]
            for k in range(r.CORNERS):
                anchors[i, k, axis] = corners[i, k, axis] + _INSET * (middle - corners[i, k, axis])
    return anchors


@kernel
def _chords(cues: Floats, row: int, anchors: Floats, nearness: Floats, a: int, b: int) -> None:
    """Look along straight lines from one region to the other.

    Between two parts of one solid, the camera can never see past such a line: it meets the solid
    itself or an occluder. A line in space is also straight in (row, column, nearness).
    """
    half, zero = np.float32(0.5), np.float32(0)
    past = far_past = before = unknown = total = zero
    for k in range(r.CORNERS + 1):
        for t in (np.float32(0.3), half, np.float32(0.7)):
            v = anchors[a, k, 0] + t * (anchors[b, k, 0] - anchors[a, k, 0]) + half
            u = anchors[a, k, 1] + t * (anchors[b, k, 1] - anchors[a, k, 1]) + half
            w = anchors[a, k, 2] + t * (anchors[b, k, 2] - anchors[a, k, 2])
            seen = nearness[np.uint32(v), np.uint32(u)]
            beyond = w - seen if seen > zero else zero
            past += np.float32(beyond > np.float32(0.006))
            far_past += np.float32(beyond > np.float32(0.04))
            before += np.float32(beyond < np.float32(-0.025))
            unknown += np.float32(seen <= zero)
            total += min(max(beyond, np.float32(-0.02)), np.float32(0.02))
    for k, cue in enumerate((past, far_past, before, unknown, total)):
        cues[row, _CHORDS + k] = cue / (3 * r.CORNERS + 3)
