"""Where two solids touch: the axis that parts them best, then one's face clipped to the other's."""

import math
from typing import NamedTuple

from piphen_ros.pipn.prior.solids import BOX, SPHERE, Solid, axes_of, centre_of
from piphen_ros.pipn.prior.vectors import (
    Axes,
    across,
    add,
    cross,
    dot,
    inner,
    into,
    length,
    load,
    out_of,
    scale,
    store,
)
from piphen_ros.scene.pose import Array, Vec3

MAX_POINTS = 16
_RIM_POINTS = 6
_BIAS = 1e-5
"""A later axis must part them by this much more, so that rounding never settles a tie [m]."""
_FLANK = 0.3
"""Half the width, in radii, of the strip that stands in for a cylinder's side."""


class Shape(NamedTuple):
    """A box or a cylinder in the map frame."""

    centre: Vec3
    axes: Axes
    half: Vec3
    round: bool


@inner
def shape_of(solid: Solid, other: Solid) -> Shape:
    """The solid as `other` meets it: cut down to the floor of its cavity, if `other` is in that."""
    centre, axes, half = centre_of(solid), axes_of(solid), load(solid.half)
    if solid.cavity > 0 and other.half[0] < half[0]:
        x, y, z = into(axes, add(load(other.position), centre, -1.0))
        if x * x + y * y < half[0] * half[1] and z > half[2] - solid.cavity:
            centre = add(centre, axes[2], -solid.cavity / 2)
            half = half[0], half[1], half[2] - solid.cavity / 2
    return Shape(centre, axes, half, solid.shape != BOX)


@inner
def extent(shape: Shape, direction: Vec3) -> float:
    """How far it reaches from its centre along a unit vector [m]."""
    (x, y, z), half = into(shape.axes, direction), shape.half
    if shape.round:
        return math.sqrt(x * x + y * y) * half[0] + abs(z) * half[2]
    return abs(x) * half[0] + abs(y) * half[1] + abs(z) * half[2]


@inner
def closest(shape: Shape, point: Vec3) -> Vec3:
    """The point of the shape, inside included, that is nearest to the given one."""
    (x, y, z), half = into(shape.axes, add(point, shape.centre, -1.0)), shape.half
    if shape.round:
        shrink = half[0] / max(math.sqrt(x * x + y * y), half[0])
        x, y = x * shrink, y * shrink
    else:
        x, y = min(max(x, -half[0]), half[0]), min(max(y, -half[1]), half[1])
    return add(shape.centre, out_of(shape.axes, (x, y, min(max(z, -half[2]), half[2]))), 1.0)


@inner
def _face(shape: Shape, index: int, towards: Vec3) -> Shape:
    """The same shape, with its axes so ordered that the last leads out of one face.

    Face 0 is an end, on the side of `towards`. A cylinder's side is a narrow box that faces it.
    """
    (x, y, z), (a, b, c) = shape.axes, shape.half
    offset = add(towards, shape.centre, -1.0)
    if index == 1 and shape.round:
        out = across(offset, z, x)
        return Shape(shape.centre, (cross(z, out), z, out), (_FLANK * a, c, a), False)
    if index == 1:
        x, y, z, a, b, c = y, z, x, b, c, a
    elif index == 2:
        x, y, z, a, b, c = z, x, y, c, a, b
    out = scale(z, math.copysign(1.0, dot(z, offset)))
    return Shape(shape.centre, (x, y, out), (a, b, c), shape.round)


@inner
def _parting(shape: Shape, other: Shape) -> tuple[float, Shape]:
    """The face of `shape` that `other` lies farthest outside, and how far [m]."""
    offset, gap, best = add(other.centre, shape.centre, -1.0), -math.inf, shape
    for index in range(2 if shape.round else 3):
        flank = shape.round and index == 1
        face = _face(shape, index, closest(other, shape.centre) if flank else other.centre)
        apart = dot(offset, face.axes[2]) - face.half[2] - extent(other, face.axes[2])
        if apart > gap + _BIAS:
            gap, best = apart, face
    return gap, best


@inner
def _outline(shape: Shape, direction: Vec3, points: Array) -> int:
    """Write the corners of the side that faces most nearly along `direction`, and count them."""
    x, y, z = into(shape.axes, direction)
    if shape.round:
        axis, radius = scale(shape.axes[2], math.copysign(1.0, z + _BIAS)), shape.half[0]
        out, end = across(direction, axis, shape.axes[0]), add(shape.centre, axis, shape.half[2])
        store(points[0], add(end, out, radius))
        if z * z < 0.5:
            store(points[1], add(load(points[0]), axis, -2 * shape.half[2]))
            return 2
        for k in range(1, _RIM_POINTS):
            turn = math.tau / _RIM_POINTS
            out = add(scale(out, math.cos(turn)), cross(axis, out), math.sin(turn))
            store(points[k], add(end, out, radius))
        return _RIM_POINTS
    index = 0 if abs(z) >= max(abs(x), abs(y)) else 1 if abs(x) >= abs(y) else 2
    face = _face(shape, index, add(shape.centre, direction, 1.0))
    a, b, c = face.half
    for k in range(4):
        corner = (a if k < 2 else -a), (b if 0 < k < 3 else -b), c
        store(points[k], add(face.centre, out_of(face.axes, corner), 1.0))
    return 4


@inner
def _clip(points: Array, count: int, direction: Vec3, limit: float) -> int:
    """Cut a polygon or a segment down to where point . direction <= limit. Count what is left."""
    kept = 0
    for k in range(count):
        here, there = load(points[k]), load(points[k + 1 if k + 1 < count else 0])
        over, next_over = dot(here, direction) - limit, dot(there, direction) - limit
        if over <= 0:
            store(points[MAX_POINTS + kept], here)
            kept += 1
        if (over <= 0) != (next_over <= 0) and (count > 2 or k == 0):
            crossing = add(here, add(there, here, -1.0), over / (over - next_over))
            store(points[MAX_POINTS + kept], crossing)
            kept += 1
        kept = min(kept, MAX_POINTS - 2)
    for k in range(kept):
        store(points[k], load(points[MAX_POINTS + k]))
    return kept


@inner
def _touch_sphere(shape: Shape, ball: Solid, points: Array) -> Vec3:
    """Write the one contact with a sphere, and give the normal out of the sphere."""
    centre = load(ball.position)
    point = closest(shape, centre)
    inward = add(point, centre, -1.0)
    distance = length(inward)
    if distance < _BIAS:
        distance, face = _parting(shape, Shape(centre, shape.axes, (0.0, 0.0, 0.0), False))
        normal = scale(face.axes[2], -1.0)
    else:
        normal = scale(inward, 1 / distance)
    store(points[0], point)
    points[0, 3] = distance - ball.radius
    return normal


@inner
def touch(a: Solid, b: Solid, margin: float, points: Array) -> tuple[int, Vec3]:
    """Find where a box or cylinder `a` comes within `margin` [m] of `b`.

    Edges that cross are met along the nearest face's normal.

    Args:
        a: The first solid.
        b: The second, which alone may be a sphere.
        margin: Some of the points may be farther apart than this.
        points: Receives a position and a gap [m] in each row. Shape (2 * MAX_POINTS, 4).

    Returns:
        The number of points, and their unit normal from `b` to `a`.
    """
    other = shape_of(a, b)
    if b.shape == SPHERE:
        return 1, _touch_sphere(other, b, points)
    shape = shape_of(b, a)
    gap, face = _parting(shape, other)
    if gap > margin:
        return 0, face.axes[2]
    own_gap, own_face = _parting(other, shape)
    if own_gap > margin:
        return 0, face.axes[2]
    sign = 1.0
    if own_gap > gap + _BIAS:
        face, other, sign = own_face, shape, -1.0
    normal = face.axes[2]
    count = _outline(other, scale(normal, -1.0), points)
    for side in range(8 if face.round else 4):
        out = scale(face.axes[side % 2], 1.0 if side % 4 < 2 else -1.0)
        if side >= 4:
            out = scale(add(out, cross(normal, out), 1.0), math.sqrt(0.5))
        limit = dot(face.centre, out) + face.half[side % 2]
        if dot(other.centre, out) + extent(other, out) > limit + _BIAS:
            count = _clip(points, count, out, limit + _BIAS)
    for k in range(count):
        points[k, 3] = dot(add(load(points[k]), face.centre, -1.0), normal) - face.half[2]
    return count, scale(normal, sign)
