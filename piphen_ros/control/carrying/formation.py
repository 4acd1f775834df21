"""Who holds a load where, and what each carrier must do for the load to move.

Points and velocities on the floor are complex numbers, x + iy. The load's frame is at its centre,
with x along it. A load's twist is its centre's velocity in the map and its turning speed, as the
last axis of an array [m/s, m/s, rad/s].
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.pose import Array, Pose2

type Points = NDArray[np.complex128]

_GIVE = 2.0
"""A carrier moves towards its grip at this speed for each metre of stretch [1/s]."""


@dataclass(frozen=True, eq=False)
class Formation:
    """A long load with rounded ends, and its N carriers. Each is a disc with a swivelling grip.

    Attributes:
        length: Of the load [m].
        width: Of the load [m].
        stations: Where each carrier's centre holds it, in its frame [m], shape (N,).
        radii: Of the carriers [m], shape (N,).
        speeds: The most that each can do [m/s], shape (N,).

    Raises:
        PiphenError: If these do not describe a team.
    """

    length: float
    width: float
    stations: Points
    radii: Array
    speeds: Array

    def __post_init__(self) -> None:
        if not 2 <= len(self.stations) == len(self.radii) == len(self.speeds):
            raise PiphenError("give a station, a radius and a speed for each of 2 or more carriers")
        sizes = np.array([self.length - self.width, self.width, *self.radii, *self.speeds])
        if not (np.isfinite([*sizes, *self.stations]).all() and sizes.min() > 0):
            raise PiphenError("give positive sizes and speeds, and a load longer than it is wide")

    def outline(self, pose: Pose2) -> Footprint:
        """Of the load alone, at a pose."""
        return Footprint(*pose, (self.length - self.width) / 2, 0.0, self.width / 2)

    @cached_property
    def discs(self) -> tuple[Points, Array]:
        """The centres and radii [m] of the carriers, and then of discs that fill the load."""
        reach, count = (self.length - self.width) / 2, math.ceil(2 * self.length / self.width) - 1
        return (
            np.append(self.stations, np.linspace(-reach, reach, count)),
            np.append(self.radii, np.full(count, self.width / 2)),
        )

    @cached_property
    def hull(self) -> Footprint:
        """An outline round the whole team, in the load's frame."""
        (centres, radii), corner = self.discs, self.width / 2
        half_x, half_y = (
            float((np.abs(along) + radii).max()) - corner for along in (centres.real, centres.imag)
        )
        return Footprint(0.0, 0.0, 0.0, half_x, half_y, corner)

    @cached_property
    def lever(self) -> float:
        """A radian of turning takes the outermost carrier this far [m]."""
        return float(np.abs(self.stations).max())

    @cached_property
    def speed(self) -> float:
        """Of the slowest carrier [m/s]."""
        return float(self.speeds.min())


class Order(NamedTuple):
    """What the carriers are told: the load's twist, and `arms` as for `feasible`."""

    twist: Array
    arms: Points

    def velocities(self, stretches: Points) -> Points:
        """See `share`."""
        return share(self.arms, self.twist, stretches)


def feasible(arms: Points, speeds: Array, twists: Array) -> Array:
    """Twists of shape (..., 3), each slowed as a whole until every carrier can follow.

    Args:
        arms: From the load's centre to each station, in the map [m], shape (..., N).
        speeds: The most that each carrier can do [m/s], shape (..., N).
        twists: Of the load.
    """
    effort = np.abs(_at(arms, twists[..., None, :])) / speeds
    return twists / np.maximum(effort.max(-1, keepdims=True), 1.0)


def share(arms: Points, twists: Array, stretches: Points) -> Points:
    """Each carrier's velocity in the map [m/s]: that of its station, and giving way to its grip.

    Carriers that lag or slip differently would otherwise strain the load. A carrier needs no
    teammate's reading for this.

    Args:
        arms: As for `feasible`.
        twists: The load's, shape (3,), or as each carrier has it, shape (..., N, 3).
        stretches: From each carrier to its station on the load, in the map [m], shape (..., N).
    """
    return _at(arms, twists) + _GIVE * stretches


def _at(arms: Points, twists: Array) -> Points:
    return twists[..., 0] + 1j * (twists[..., 1] + twists[..., 2] * arms)
