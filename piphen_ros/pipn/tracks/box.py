"""A box whose physics were learned, and the state from which a track of it sets out."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from piphen_ros.pipn.prior import Bodies, roll_out
from piphen_ros.pipn.rotations import axes_of
from piphen_ros.pipn.tracks.poses import difference, displace
from piphen_ros.scene.pose import Array

PHYSICAL = 12
"""How many of a box's numbers come before those of its law."""
WINDOW = 10
"""The launch is estimated from this many of the last observed poses."""
_STEP = 0.0035
_NUDGES = np.repeat([2e-4, 4e-3, 5e-3, 0.1], 3)
"""Of position, rotation, velocity and spin, for derivatives."""
_AFTER_IMPACT, _IMPACT = 0.1, 0.2
"""The weight of a pose that follows a collision of this speed [m/s]."""
_ROUNDS = 3


@dataclass(frozen=True)
class Box:
    """What the prior needs to know of one box on level ground.

    Attributes:
        half: Its half sizes [m].
        offset: From its centre of mass to its middle, along its own axes [m].
        gyration: Its moments of inertia over those of a uniform solid.
        friction: Against the ground.
        restitution: Likewise.
        gravity: As the recording shows it [m/s^2].
        law: Weights that correct each contact, if any.
    """

    half: Array
    offset: Array
    gyration: Array
    friction: float
    restitution: float
    gravity: float
    law: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def from_numbers(cls, numbers: Array) -> Self:
        """From one vector of the attributes, in their order."""
        half, offset, gyration, (friction, restitution, gravity) = numbers[:PHYSICAL].reshape(4, 3)
        return cls(half, offset, gyration, friction, restitution, gravity, numbers[PHYSICAL:])

    @property
    def side(self) -> float:
        """The mean length of its edges [m]."""
        return 2 * float(self.half.mean())

    def roll(
        self, launches: Array, times: Array, grip: ArrayLike = 1.0, bounce: ArrayLike = 0.0
    ) -> tuple[Array, Array]:
        """Run the prior from each of N states of the box's middle, shape (N, 13).

        Args:
            launches: Laid out as the prior's states are.
            times: From the launch [s], shape (K,).
            grip: Scales each one's friction.
            bounce: Shifts each one's restitution.

        Returns:
            Poses of the middle, shape (N, K, 7), and the speeds of collisions, shape (N, K).
        """
        states, arms = launches.copy(), self.offset @ axes_of(launches[:, 3:7])
        states[:, :3] -= arms
        states[:, 7:10] -= np.cross(states[:, 10:], arms)
        friction = self.friction * np.asarray(grip)
        restitution = np.clip(self.restitution + np.asarray(bounce), 0, 1)
        shape = {"gyration": self.gyration, "offset": self.offset}
        bodies = Bodies(states, self.half, False, 1.0, friction, restitution, **shape)
        out = roll_out(
            bodies, (), times, step=_STEP, gravity=self.gravity, apart=True, law=self.law
        )
        poses = out.states[..., :7]
        poses[..., :3] += self.offset @ axes_of(poses[..., 3:])
        return poses, out.impacts

    def launch(self, poses: Array, dt: float) -> Array:
        """The states at the first of some poses that best explain them all, by Gauss-Newton.

        The prior is the model, so the box may be in flight, sliding or at rest.

        Args:
            poses: Shape (N, K, 7), with K from 2.
            dt: Between them [s].
        """
        times, span = np.arange(poses.shape[1], dtype=float) * dt, min(3, poses.shape[1] - 1)
        speeds = difference(poses[:, span], poses[:, 0]) / times[span]
        states = np.concatenate([poses[:, 0], speeds], axis=1)
        lever = np.repeat([1.0, self.side / 2], 3)
        for _ in range(_ROUNDS):
            trials = _nudge(states, np.vstack([0 * _NUDGES, np.diag(_NUDGES)])[:, None])
            paths, impacts = self.roll(trials.reshape(-1, 13), times)
            errors = difference(paths.reshape(len(trials), *poses.shape), poses) * lever
            struck = (impacts[: len(poses)] > _IMPACT).cumsum(1) > 0
            errors *= np.where(struck, _AFTER_IMPACT, 1.0)[..., None]
            errors = errors.reshape(len(trials), len(poses), -1)
            slopes = (errors[1:] - errors[0]).swapaxes(0, 1)
            normal = slopes @ slopes.mT + 1e-10 * np.eye(len(_NUDGES))
            steps = np.linalg.solve(normal, slopes @ errors[0][..., None])[..., 0]
            states = _nudge(states, -steps * _NUDGES)
        return states


def _nudge(states: Array, changes: Array) -> Array:
    """Apply four vectors that are given along each body's own axes, so no heading is favoured."""
    vectors = changes.reshape(*changes.shape[:-1], 4, 3) @ axes_of(states[:, 3:7])
    changes = vectors.reshape(*vectors.shape[:-2], 12)
    moved = displace(states, changes[..., :6])
    return np.concatenate([moved, states[:, 7:] + changes[..., 6:]], axis=-1)
