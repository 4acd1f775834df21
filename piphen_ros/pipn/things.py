"""Tracked objects as arrays, with their neighbours and what they stand on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from piphen_ros.pipn.rotations import axes_of, compose, from_angles
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.footprint import signed_distances
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Array
from piphen_ros.scene.room import Room

Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]

EDGES = 4
"""Each object has an edge to itself and to its three nearest neighbours."""
_RANGE = 0.6
_DENSITY = 300.0
"""Of an object whose mass is not given [kg/m^3]."""
_SMALLEST = 0.002
_TOUCH = 0.002
"""Even an exactly known object this close to its support stands on it [m]."""


@dataclass(frozen=True)
class Things:
    """N objects in the map frame. Each field is that of `SceneObject`, with a row an object."""

    ids: tuple[str, ...]
    position: Array
    orientation: Array
    velocity: Array
    size: Array
    rgb: Array
    round: Flags
    cavity: Array
    mass: Array
    sigma: Array
    last_seen: Array

    @classmethod
    def of(cls, objects: Sequence[SceneObject]) -> Self:
        """Gather the objects, or raise PiphenError if one holds a number that is not finite."""
        rows = [
            (
                *o.position,
                *o.tilt,
                o.yaw,
                *o.velocity,
                *o.size,
                *o.rgb,
                o.round,
                o.cavity,
                o.mass,
                o.position_sigma,
                o.last_seen,
            )
            for o in objects
        ]
        table = np.array(rows, float).reshape(-1, 20)
        if not np.isfinite(table).all():
            bad = objects[int(np.isfinite(table).all(1).argmin())]
            raise PiphenError(f"cannot forecast {bad.name} {bad.id!r}: a field is not finite")
        position, angles, velocity, size, rgb = (table[:, i : i + 3] for i in range(0, 15, 3))
        rounded, cavity, mass, sigma, last_seen = table[:, 15:].T
        size = np.maximum(size, _SMALLEST)
        mass = np.where(mass > 0, mass, _DENSITY * size.prod(1))
        ids = tuple(o.id for o in objects)
        return cls(
            ids,
            position,
            from_angles(angles),
            velocity,
            size,
            rgb,
            rounded > 0,
            cavity,
            mass,
            sigma,
            last_seen,
        )

    @property
    def radius(self) -> Array:
        """Of the spheres that enclose them [m]."""
        return np.sqrt((self.size**2).sum(1)) / 2

    def reach(self, along: Array) -> Array:
        """How far each extends from its centre [m], along unit vectors in its own frame (N, 3)."""
        half = np.abs(along) * self.size / 2
        sideways = np.where(self.round, np.hypot(half[:, 0], half[:, 1]), half[:, 0] + half[:, 1])
        return sideways + half[:, 2]


def _nearest(positions: Array) -> tuple[Rows, Flags]:
    """Each object's neighbours and which of them exist. The others are the object itself."""
    _, rows = KDTree(positions, balanced_tree=False).query(
        positions, EDGES, distance_upper_bound=_RANGE
    )
    linked = np.asarray(rows) < len(positions)
    return np.where(linked, rows, np.arange(len(positions))[:, None]), linked


class Footing(NamedTuple):
    """How objects stand, once what noise can explain has been taken out.

    Attributes:
        position: Moved up or down onto the support, if that is near enough [m].
        orientation: Laid flat, if it is nearly so.
        grounded: Whether it is on its support.
        flat: Whether it is also level.
        clearance: Of its lowest point above the support, as seen [m].
        margin: From its centre to the edge of the surface that it is over [m].
        rows: Its neighbours, itself among them, shape (N, EDGES).
        linked: Which of those exist.
        carried: Which of them are under it.
    """

    position: Array
    orientation: Array
    grounded: Flags
    flat: Flags
    clearance: Array
    margin: Array
    rows: Rows
    linked: Flags
    carried: Flags


def stand(things: Things, position: Array, orientation: Array, room: Room) -> Footing:
    """Put objects at the given poses on their supports, so that noise alone moves nothing."""
    rows, linked = _nearest(position)
    slack = 3 * things.sigma + _TOUCH
    orientation, level = _levelled(orientation, np.minimum(slack / things.size.max(1), 0.2))
    axes = axes_of(orientation)
    depth = things.reach(axes[..., 2])
    height, margin = _surface_under(position, room)
    bottom, carried = position[:, 2] - depth, _carried(things, position, axes, depth, rows)
    rise = 2 * depth - things.cavity * (axes[:, 2, 2] > 0.9)
    seat = bottom
    for _ in range(3 if carried.any() else 1):  # Each round seats one more storey of a stack.
        support = np.maximum(height, np.where(carried, (seat + rise)[rows], 0.0).max(1))
        grounded = bottom - support < slack
        seat = np.where(grounded, support, bottom)
    seated = np.column_stack([position[:, :2], seat + depth])
    return Footing(
        seated,
        orientation,
        grounded,
        grounded & level,
        bottom - support,
        margin,
        rows,
        linked,
        carried,
    )


def _levelled(orientation: Array, slack: Array) -> tuple[Array, Flags]:
    """Turn the most upright axis to the vertical, where it is within `slack` [rad] of it."""
    axes = axes_of(orientation)
    x, y, z = axes[np.arange(len(axes)), np.abs(axes[..., 2]).argmax(1)].T
    level = np.hypot(x, y) < slack
    turn = np.array([1 + np.abs(z), y * np.sign(z) * level, -x * np.sign(z) * level, 0 * z]).T
    return compose(turn / np.linalg.norm(turn, axis=1, keepdims=True), orientation), level


def _surface_under(position: Array, room: Room) -> tuple[Array, Array]:
    """The height of the surface or floor under each centre, and how far inside its edge it is."""
    outside, _ = signed_distances([surface.footprint for surface in room.surfaces], position)
    heights = np.array([surface.height for surface in room.surfaces])
    under = (outside < 0) & (heights < position[:, 2:] + 0.02)
    return (under * heights).max(1, initial=0.0), (under * -outside).max(1, initial=0.0)


def _carried(things: Things, position: Array, axes: Array, depth: Array, rows: Rows) -> Flags:
    """Whether each neighbour is under an object's centre: lower than it, or open and larger."""
    offset = position[:, None] - position[rows]
    local = np.abs(axes[rows][..., :2] @ offset[..., :2, None])[..., 0] / things.size[rows]
    over = np.where(things.round[rows], np.hypot(local[..., 0], local[..., 1]), local.max(2)) < 0.5
    holds = (things.cavity[rows] > 0) & (things.size[rows, 0] > things.size[:, :1])
    return over & (offset[..., 2] > np.where(holds, -depth[rows], depth[rows]))
