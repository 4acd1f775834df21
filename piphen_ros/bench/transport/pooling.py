"""What every baseline makes of the team's readings, in B worlds at once.

It is as good as the brain's fusion or better: it is told which cart is which, and averages
their velocities too.
"""

from collections.abc import Sequence

import numpy as np

from piphen_ros.control.carrying.formation import Formation, Points, feasible, share
from piphen_ros.scene.pose import Array
from piphen_ros.simulation.transport.layouts import CARTS
from piphen_ros.simulation.transport.world import STEP, Readings

_SMOOTHING, _MEMORY = 0.15, 10.0
"""A new velocity's weight, and how long a cart that is out of sight is remembered [s]."""


class Pool:
    """Inverse-variance means over the robots, with carts carried on while they are hidden.

    Attributes:
        poses: Of the loads, shape (B, 3).
        carts: Their centres in the map [m], shape (B, C), and likewise their `velocities` [m/s].
        known: Whether each cart has been seen lately.
        arms: From the load's centre to each station, in the map [m], shape (B, N).
        stretches: Each robot's own reading [m], shape (B, N).
    """

    def __init__(self, teams: Sequence[Formation]) -> None:
        self._stations = np.array([team.stations for team in teams])
        self.speeds = np.array([team.speeds for team in teams])
        self.carts, self.velocities = np.zeros((2, len(teams), CARTS), complex)
        self.known, self._ages = self.carts != 0, np.full(self.carts.shape, np.inf)

    def take(self, readings: Readings) -> None:
        """The next step's. There are no `poses`, `arms` or `stretches` before the first."""
        weights = readings.end_sigmas[..., None] ** -2
        front, back = ((weights * readings.ends).sum(1) / weights.sum(1)).T
        centre, yaw = (front + back) / 2, np.angle(front - back)
        self.poses = np.stack([centre.real, centre.imag, yaw], 1)
        self.arms, self.stretches = np.exp(1j * yaw[:, None]) * self._stations, readings.stretches

        weights = readings.cart_sigmas**-2
        seen = weights.any(1)
        weights /= weights.sum(1, keepdims=True) + 1e-12
        news = (weights * readings.velocities).sum(1) - self.velocities
        self.velocities += seen * np.where(self.known, _SMOOTHING, 1.0) * news
        coasted = self.carts + STEP * self.velocities
        self.carts = np.where(seen, (weights * readings.carts).sum(1), coasted)
        self._ages = np.where(seen, 0.0, self._ages + STEP)
        self.known = self._ages < _MEMORY

    def commands(self, twists: Array) -> Points:
        """The product's own last stage, from the load's twist to each robot's velocity (B, N).

        `twists` has shape (B, 1, 3), or (B, N, 3) if each robot has its own idea.
        """
        twists = feasible(self.arms[:, None], self.speeds[:, None], twists)
        return share(self.arms, twists, self.stretches)
