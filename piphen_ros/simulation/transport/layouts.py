"""The hall, and what is drawn anew for each seed: the team, its errand and the traffic."""

import math
from dataclasses import dataclass

import numpy as np

from piphen_ros.control.carrying.formation import Formation, Points
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.room import Room
from piphen_ros.simulation.transport.physics import CART, HALF_HALL, LENGTH, ROBOT, WIDTH, Records

PASSAGE, DEPTH = 1.5, 1.0
"""The width of the only gap in the wall across the hall, and that wall's thickness [m]."""
_HALF_WALL = (HALF_HALL - PASSAGE / 2) / 2
HALL = Room(
    (),
    Footprint(0.0, 0.0, 0.0, HALF_HALL, HALF_HALL),
    tuple(
        Footprint(0.0, side * (HALF_HALL - _HALF_WALL), 0.0, DEPTH / 2, _HALF_WALL)
        for side in (-1, 1)
    ),
)
MIN_ROBOTS, MAX_ROBOTS, CARTS = 2, 8, 4
_BUILDS = {
    "radius": (0.18, 0.24),
    "mass": (8.0, 20.0),
    "force": (15.0, 40.0),
    "speed": (0.2, 0.3),
    "lag": (0.05, 0.25),
    "noise": (0.007, 0.013),
}
_SLIP = 0.03
_PACE = 0.2
"""Carts are timed to meet a team that goes this fast [m/s]."""


@dataclass(frozen=True)
class Layout:
    """One episode's start.

    Attributes:
        team: All that a method is told of the robots.
        start: Of the load, on the hall's left.
        goal: For the load, on its right.
        robots: Records of ROBOT, shape (N,).
        carts: Records of CART.
    """

    team: Formation
    start: Pose2
    goal: Pose2
    robots: Records
    carts: Records


def draw_layout(seed: int, count: int) -> Layout:
    """For `count` robots. The load starts and ends across the way, so it must turn to pass.

    Raises:
        PiphenError: If there is no room under the load for that many.
    """
    if not MIN_ROBOTS <= count <= MAX_ROBOTS:
        raise PiphenError(f"cannot carry with {count} robots; give {MIN_ROBOTS} to {MAX_ROBOTS}")
    rng = np.random.default_rng([seed, count])
    start, goal = (
        Pose2(
            side * rng.uniform(5.3, 5.8),
            rng.uniform(-2.5, 2.5),
            float(rng.choice([-1, 1])) * math.pi / 2 + rng.uniform(-0.5, 0.5),
        )
        for side in (-1, 1)
    )
    robots = np.zeros(count, ROBOT)
    for name, bounds in _BUILDS.items():
        robots[name] = rng.uniform(*bounds, count)
    robots["station"], robots["two_wheel"] = _stations(count), rng.random(count) < 0.5
    robots["heading"] = rng.uniform(-math.pi, math.pi, count)
    robots["slip"] = 1 + _SLIP * scatter(rng, count)
    robots["bias"] = robots["noise"] * scatter(rng, count)
    team = Formation(LENGTH, WIDTH, robots["station"], robots["radius"], robots["speed"])
    return Layout(team, start, goal, robots, draw_carts(rng, start))


def draw_carts(rng: np.random.Generator, load: Pose2) -> Records:
    """Two in the aisle on each side of the wall, timed to cross the way of a load that sets off."""
    carts = np.zeros(CARTS, CART)
    carts["aisle"] = rng.uniform(2.3, 3.3, CARTS) * (-1, -1, 1, 1)
    carts["speed"] = rng.uniform(0.15, 0.3, CARTS) * rng.choice([-1, 1], CARTS)
    carts["phase"] = rng.uniform(0, math.tau, CARTS)
    meeting = (carts["aisle"] - load.x) / _PACE + rng.uniform(-5, (20, 20, 35, 35))
    carts["y"] = np.clip(-carts["speed"] * meeting, 1 - HALF_HALL, HALF_HALL - 1)
    return carts


def scatter(rng: np.random.Generator, *shape: int) -> Points:
    """Points whose x and y are standard normal."""
    return rng.standard_normal((*shape, 2)).view(np.complex128)[..., 0]


def _stations(count: int) -> Points:
    """In pairs along the load, with an odd robot alone in front. Two go one at each end."""
    rows = [1, 1] if count == 2 else [2] * (count // 2) + [1] * (count % 2)
    along = np.linspace(-0.8, 0.8, len(rows))
    sides = {1: [0.0], 2: [-0.3, 0.3]}
    return np.array([complex(x, y) for x, row in zip(along, rows, strict=True) for y in sides[row]])
