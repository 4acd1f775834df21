"""Free places to put an object: on another object, or out of the way along a surface's edge."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from piphen_ros.scene.footprint import Footprint, signed_distances
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.overhang import DARING, overhanging
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.room import Room

type Reachable = Callable[[SceneObject], bool]
GAP = 0.018
"""Objects that are closer than this are in each other's way [m]."""
ELBOW_ROOM = 0.03
"""Spots that we are free to choose leave this much for the fingers [m]."""
_MARGIN = 0.015
"""An object stays this far inside the outline of what it is put on [m]."""
_HUB = 0.012
"""Solid things in a round dish may come this close, at the hub, where no finger goes [m]."""
_SPOKES = (0, 60, -60, 120, -120, 180, 30, -30, 90, -90, 150, -150)
"""Neighbours clash, so the first six give thirds: from the far one, if that is in reach [deg]."""


def clash(a: SceneObject, b: SceneObject, gap: float = GAP) -> bool:
    """Whether two objects cannot both be where they are. One standing on the other is no clash."""
    return a.footprint.within(b.footprint, gap) and not (a.carries(b) or b.carries(a))


def spot_on(
    support: SceneObject, item: SceneObject, others: Sequence[SceneObject], reachable: Reachable
) -> SceneObject | None:
    """The object at the first free place on a support."""
    pattern = _round_the_rim if support.round else _in_rows
    gap = _HUB if support.round and not item.cavity else ELBOW_ROOM
    for x, y, yaw in pattern(support, item):
        placed = item.resting_at(x, y, support.floor, yaw)
        if not any(clash(placed, other, gap) for other in others) and reachable(placed):
            return placed
    return None


def _in_rows(support: SceneObject, item: SceneObject) -> Iterator[Pose2]:
    """From both ends, and along the middle first, which leaves the fingers room on both sides."""
    area = support.footprint
    half = np.array(support.size[:2]) / 2
    along, across = (np.arange(0, extent, 0.01) for extent in half)
    columns, rows = (np.column_stack([axis, -axis]).ravel() for axis in (along[::-1], across))
    grid = np.stack(np.meshgrid(columns, rows), -1).reshape(-1, 2)
    centers = area.pose.apply(grid)
    outline = item.resting_at(0, 0, 0, support.yaw).footprint.outline(0.02)
    inside = signed_distances([area], centers[:, None] + outline)[0].max((1, 2)) < -_MARGIN
    return (Pose2(x, y, support.yaw) for x, y in centers[inside].tolist())


def _round_the_rim(dish: SceneObject, item: SceneObject) -> Iterator[Pose2]:
    """Like spokes from the dish's yaw, so that the fingers come down clear of the rim."""
    outline = item.resting_at(0, 0, 0, 0).footprint.outline(0.02)
    limit = dish.size[0] / 2 - _MARGIN
    steps = np.arange(0, limit, 0.004)[::-1].tolist()
    radii = [r for r in steps if np.hypot(outline[:, 0] + r, outline[:, 1]).max() < limit]
    for radius, degrees in product(radii, _SPOKES):
        yield Pose2(*dish.position[:2], dish.yaw + math.radians(degrees)) @ Pose2(radius)


def spot_over(
    support: SceneObject, item: SceneObject, others: Sequence[SceneObject], reachable: Reachable
) -> SceneObject | None:
    """The object hanging over a free end of a support, about as far as `stack` will lay it."""
    by = (1 + DARING) / 2 * item.size[0] / 2
    ends = (overhanging(item, support, support.yaw + turn, by) for turn in (0.0, math.pi))
    free = (end for end in ends if not any(clash(end, other) for other in others))
    return min(filter(reachable, free), key=lambda end: item.distance(end.position), default=None)


def spots_aside(
    room: Room,
    item: SceneObject,
    never: Sequence[SceneObject],
    rather_not: Sequence[SceneObject],
    reachable: Reachable,
) -> list[SceneObject]:
    """Up to two places along the edge of the object's surface, the best first.

    Args:
        room: Gives the surface.
        item: The object to set aside.
        never: Places that must stay clear.
        rather_not: Objects that would have to move first.
        reachable: Whether a robot could put the object there.
    """
    surface = room.nearest_surface(*item.position[:2])
    x, y, yaw, half_x, half_y, _ = surface.footprint
    inset = item.size[0] / 2 + 0.015
    centers = Footprint(x, y, yaw, half_x - inset, half_y - inset).outline(0.03)
    normals = signed_distances([surface.footprint], centers)[1][:, 0]
    places = [
        item.resting_at(cx, cy, surface.height, math.atan2(-ny, -nx))
        for (cx, cy), (nx, ny) in zip(centers.tolist(), normals.tolist(), strict=True)
    ]
    outlines = np.array([place.footprint.outline(0.03) for place in places])

    def crowding(others: Sequence[SceneObject]) -> np.ndarray:
        footprints = [other.footprint for other in others]
        points = np.concatenate([outlines, centers[:, None]], axis=1)
        return (signed_distances(footprints, points)[0].min(1) < ELBOW_ROOM).sum(1)

    costs = 10 * crowding(rather_not) + np.hypot(*(centers - item.position[:2]).T)
    best: list[SceneObject] = []
    for index in sorted(np.flatnonzero(crowding(never) == 0), key=costs.__getitem__):
        place = places[index]
        if len(best) < 2 and not any(clash(place, other) for other in best) and reachable(place):
            best.append(place)
    return best
