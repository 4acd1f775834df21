"""Boxes and cylinders that slide, topple, collide and fall, rolled forward in time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from piphen_ros.pipn.prior.impulses import CONTACT, MEMORY, SLOTS
from piphen_ros.pipn.prior.law import INPUTS, OUTPUTS
from piphen_ros.pipn.prior.shapes import MAX_POINTS
from piphen_ros.pipn.prior.solids import BOX, CYLINDER, SOLID, SPHERE, Solids
from piphen_ros.pipn.prior.stepping import Scene, run
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.kernel import Indices
from piphen_ros.scene.pose import Array
from piphen_ros.scene.room import Surface

_FLOOR = Surface("floor", Footprint(0.0, 0.0, half_x=1e6, half_y=1e6), 0.0)
_THICKNESS = 0.04
"""Of a table's top [m]."""


@dataclass(frozen=True)
class Bodies:
    """N rigid bodies. A property may be given once for all of them.

    Attributes:
        states: Centre of mass [m], quaternion (w, x, y, z), velocity [m/s] and angular velocity
            [rad/s], all in the map frame, shape (N, 13).
        half_sizes: Along their own axes [m], shape (N, 3). A cylinder's axis is its z.
        round: Whether each is a cylinder and not a box.
        mass: [kg].
        friction: Against a surface. Two bodies use their mean, as they do for the next.
        restitution: The share of its closing speed at which a contact rebounds.
        cavity: How far below its top a smaller body over it comes to rest [m].
        gyration: Moments of inertia over those of a uniform solid, shape (N, 3).
        offset: From the centre of mass to that of the shape, along its axes [m], shape (N, 3).
    """

    states: Array
    half_sizes: ArrayLike
    round: ArrayLike
    mass: ArrayLike
    friction: ArrayLike
    restitution: ArrayLike
    cavity: ArrayLike = 0.0
    gyration: ArrayLike = 1.0
    offset: ArrayLike = 0.0


@dataclass(frozen=True)
class Pushers:
    """Spheres that nothing can deflect, such as fingertips.

    Attributes:
        paths: Centres at the rollout's K times [m], joined by straight lines, shape (P, K, 3).
        radius: [m].
        friction: Against a body, the mean of this and the body's holds.
    """

    paths: Array
    radius: float = 0.01
    friction: float = 1.0


@dataclass(frozen=True)
class Rollout:
    """N bodies at K times. Events belong to the interval that ends at each time.

    Attributes:
        states: As in Bodies, shape (N, K, 13).
        impacts: The closing speed of its hardest collision [m/s], or 0. Shape (N, K).
        partners: The body (below N) or pusher (from N) that pressed it most, or -1. Shape (N, K).
        supported: Whether anything bore on it, shape (N, K). The first column repeats the second.
    """

    states: Array
    impacts: Array
    partners: Indices
    supported: NDArray[np.bool_]


def roll_out(
    bodies: Bodies,
    surfaces: Sequence[Surface],
    times: Array,
    pushers: Pushers | None = None,
    step: float = 0.01,
    gravity: float = 9.81,
    *,
    apart: bool = False,
    law: Array | None = None,
) -> Rollout:
    """Simulate a scene. Moving it or turning it about gravity moves or turns the result alike.

    Args:
        bodies: At the first time. Overlaps are eased apart, too slowly to throw anything.
        surfaces: Table tops. The floor, at z = 0, is always there.
        times: Increasing [s], shape (K,).
        pushers: If any.
        step: The longest time step [s].
        gravity: [m/s^2].
        apart: Let the bodies pass through each other, so that each is an experiment of its own.
        law: Learned weights that correct each contact with a surface, as `law.py` lays them out.

    Raises:
        PiphenError: If a state is not finite, or a size or a mass is not positive.
    """
    count, times = len(bodies.states), np.array(times, float)
    pushers = pushers or Pushers(np.empty((0, len(times), 3)))
    paths = np.array(pushers.paths, float, order="C")
    if paths.shape[1:] != (len(times), 3):
        raise PiphenError(f"pushers' paths have shape {paths.shape}; give a point for each time")
    movers = count + len(paths)
    solids = np.zeros(movers + len(surfaces) + 1, SOLID)
    solids["quaternion"][:, 0], solids["partner"], solids["stirred"] = 1.0, -1, -1
    _fill_bodies(solids[:count], bodies)
    _fill_pushers(solids[count:movers], pushers)
    _fill_surfaces(solids[movers:], (*surfaces, _FLOOR))
    solids["ground"] = movers
    scene = Scene(
        solids,
        count,
        movers,
        np.empty(SLOTS * count, CONTACT),
        np.zeros(SLOTS * count, MEMORY),
        np.empty((2 * MAX_POINTS, 4)),
        float(gravity),
        np.array(() if law is None else law, float, order="C").reshape(-1, INPUTS + OUTPUTS),
    )
    shape = count, len(times)
    out = (
        np.empty((*shape, 13)),
        np.zeros(shape),
        np.full(shape, -1, np.int32),
        np.ones(shape, bool),
    )
    run(scene, paths, times, float(step), apart, out)
    out[0][:, 0], out[3][:, 0] = bodies.states, out[3][:, min(1, len(times) - 1)]
    return Rollout(*out)


def _fill_bodies(solids: Solids, bodies: Bodies) -> None:
    states = bodies.states
    solids["position"], solids["quaternion"] = states[:, :3], states[:, 3:7]
    solids["velocity"], solids["spin"] = states[:, 7:10], states[:, 10:]
    solids["half"], solids["shape"] = bodies.half_sizes, np.where(bodies.round, CYLINDER, BOX)
    half, round_ = solids["half"], solids["shape"] == CYLINDER
    mass = np.asarray(bodies.mass, float)
    if not (np.isfinite(states).all() and (half > 0).all() and (mass > 0).all()):
        raise PiphenError("bodies need finite states, and sizes and masses above zero")
    half[round_, 1] = half[round_, 0]
    solids["friction"], solids["restitution"] = bodies.friction, bodies.restitution
    solids["cavity"], solids["inverse_mass"] = np.minimum(bodies.cavity, 1.9 * half[:, 2]), 1 / mass
    squares = half**2
    solids["offset"] = bodies.offset
    lopsided = np.sqrt((solids["offset"] ** 2).sum(1))
    solids["radius"] = np.sqrt(squares.sum(1) - squares[:, 1] * round_) + lopsided
    spread = squares / np.where(round_[:, None], (4, 4, 3), 3)
    inertia = (spread.sum(1, keepdims=True) - spread) * np.asarray(bodies.gyration)
    solids["inverse_inertia"] = solids["inverse_mass"][:, None] / inertia


def _fill_pushers(solids: Solids, pushers: Pushers) -> None:
    solids["shape"], solids["friction"] = SPHERE, pushers.friction
    solids["radius"] = solids["half"] = pushers.radius


def _fill_surfaces(solids: Solids, surfaces: Sequence[Surface]) -> None:
    rows = []
    for surface in surfaces:
        x, y, yaw, half_x, half_y, radius = surface.footprint
        half_z = 1.0 if surface is _FLOOR else _THICKNESS / 2
        pose = x, y, surface.height - half_z, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
        shape = BOX if half_x or half_y else CYLINDER
        rows.append((*pose, half_x + radius, half_y + radius, half_z, shape))
    table = np.array(rows)
    solids["position"], solids["quaternion"] = table[:, :3], table[:, 3:7]
    solids["half"], solids["shape"] = table[:, 7:10], table[:, 10]
