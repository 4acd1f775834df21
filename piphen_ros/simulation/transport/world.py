"""A batch of episodes: what the robots sense of them, and the referee's tally."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from piphen_ros.control.carrying.formation import Points
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.graph import GRAPH_PERIOD
from piphen_ros.scene.pose import Array
from piphen_ros.simulation.transport import physics
from piphen_ros.simulation.transport.layouts import HALL, PASSAGE, Layout, scatter
from piphen_ros.simulation.transport.physics import HALF_HALL, LENGTH, LOAD, TICK, advance

STEP = GRAPH_PERIOD
"""Robots sense and are commanded this often [s]."""
MAX_STEPS = 1800
NEAR, ALIGNED, SETTLING = 0.1, 0.1, 50
"""A load is delivered once it has stayed this close to its goal [m, rad] for so many steps."""
SIGHT = 6.0
"""[m]."""
_FEEL = 0.001
"""The noise in a grip's stretch [m]."""
_WALLS = np.array(
    [(wall.x, wall.y, wall.half_x, wall.half_y) for wall in HALL.keep_out]
    + [
        (2 * HALF_HALL * way.real, 2 * HALF_HALL * way.imag, HALF_HALL, HALF_HALL)
        for way in (1, 1j, -1, -1j)
    ]
)


@dataclass(frozen=True)
class Readings:
    """All that N robots sense in each of B worlds, in the map. Sigmas are of each coordinate.

    Attributes:
        ends: The load's front and back [m], shape (B, N, 2).
        end_sigmas: [m], shape (B, N).
        stretches: From each robot to its station [m], shape (B, N).
        carts: Their centres [m], or zero for those out of sight, shape (B, N, C).
        velocities: Of the carts [m/s], likewise.
        cart_sigmas: [m], or infinite for those out of sight. A velocity's is half of it a second.
    """

    ends: Points
    end_sigmas: Array
    stretches: Points
    carts: Points
    velocities: Points
    cart_sigmas: Array


class Factory:
    """Layouts with one team size, side by side. Only scoring and training may read the attributes.

    Attributes:
        loads: Records, shape (B,), as are `robots` (B, N) and `carts` (B, C).
        collisions: How often a team has begun to touch a wall or a cart, shape (B,).
        touching: Whether it touched each cart and each wall in the last step.
    """

    def __init__(self, layouts: Sequence[Layout], rng: np.random.Generator) -> None:
        self._rng, self._goals = rng, np.array([layout.goal for layout in layouts])
        self._beam = layouts[0].team.discs[0][len(layouts[0].robots) :]
        starts = np.array([layout.start for layout in layouts])
        self.loads = np.zeros(len(layouts), LOAD)
        self.loads["position"], self.loads["yaw"] = starts[:, :2] @ (1, 1j), starts[:, 2]
        self.robots = np.array([layout.robots for layout in layouts], physics.ROBOT)
        self.robots["position"] = self._placed(self.robots["station"])
        self.carts = np.array([layout.carts for layout in layouts])
        self.touching = self._advance(np.zeros(self.robots.shape, complex), 1)
        self.collisions, self._settled = np.zeros((2, len(layouts)), int)

    @property
    def poses(self) -> Array:
        """Of the loads, shape (B, 3)."""
        centres = self.loads["position"]
        return np.column_stack([centres.real, centres.imag, self.loads["yaw"]])

    @property
    def errors(self) -> Array:
        """From each load's centre to its goal [m]."""
        return np.abs(self.loads["position"] - self._goals[:, :2] @ (1, 1j))

    @property
    def delivered(self) -> NDArray[np.bool]:
        """Whether each load has settled at its goal."""
        return (self._settled >= SETTLING) & ~self.loads["dropped"]

    def step(self, commands: Points) -> None:
        """Drive each robot at a velocity in the map [m/s], shape (B, N), for one STEP."""
        if commands.shape != self.robots.shape or not np.isfinite(commands).all():
            raise PiphenError(f"give finite velocities of shape {self.robots.shape}")
        before, self.touching = self.touching, self._advance(commands, round(STEP / TICK))
        self.collisions += (self.touching & ~before).sum(1)
        aligned = np.cos(self.loads["yaw"] - self._goals[:, 2]) > np.cos(ALIGNED)
        self._settled = (self._settled + 1) * (aligned & (self.errors < NEAR))

    def sense(self) -> Readings:
        """A robot's bias shifts all that it sees. The wall hides what is behind it."""
        robots, carts = self.robots[..., None], self.carts[:, None]
        eyes, noise, shape = robots["position"], robots["noise"], self.robots.shape
        ends = self._placed(np.array([LENGTH, -LENGTH]) / 2)[:, None] + robots["bias"]
        ray = carts["position"] - eyes
        across = eyes.real * carts["position"].real < 0
        hidden = across & (np.abs((eyes.conj() * ray).imag) > PASSAGE / 2 * np.abs(ray.real))
        distance = np.abs(ray)
        seen, sigmas = (distance < SIGHT) & ~hidden, 0.03 + 0.01 * distance
        errors = sigmas * scatter(self._rng, 2, *ray.shape)
        return Readings(
            ends + noise * scatter(self._rng, *shape, 2),
            np.sqrt(2) * noise[..., 0],
            self.robots["stretch"] + _FEEL * scatter(self._rng, *shape),
            seen * (carts["position"] + robots["bias"] + errors[0]),
            seen * (carts["velocity"] + errors[1] / 2),
            np.where(seen, sigmas, np.inf),
        )

    def _advance(self, commands: Points, ticks: int) -> NDArray[np.bool]:
        state = self.loads, self.robots, self.carts
        return (
            advance(state, np.ascontiguousarray(commands, complex), self._beam, _WALLS, ticks) > 0
        )

    def _placed(self, points: Points) -> Points:
        """From the loads' frames to the map."""
        return self.loads["position"][:, None] + np.exp(1j * self.loads["yaw"][:, None]) * points
