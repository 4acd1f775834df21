"""Many rollouts of each track: every member's learned physics, with a little chance added."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from piphen_ros.pipn.rotations import axes_of
from piphen_ros.pipn.tracks.box import Box
from piphen_ros.pipn.tracks.network import FRAME, Story, heading_frames, tell
from piphen_ros.pipn.tracks.poses import median
from piphen_ros.scene.pose import Array

_CHANCE = np.array([0.2, 0.2, 0.2, 0.04, 0.03])
"""Standard deviations of the spin [rad/s], of the friction's logarithm and of the restitution."""


@dataclass(frozen=True)
class Consensus:
    """What the rollouts of N tracks agree on.

    Attributes:
        poses: Their median at each row from the launch, shape (N, rows, 7).
        frames: The heading frames, shape (N, 3, 3).
        stride: Rows in one of the network's frames.
        story: The network's inputs.
    """

    poses: Array
    frames: Array
    stride: int
    story: Story


def confer(members: Sequence[Box], draws: int, launches: Array, rows: int, dt: float) -> Consensus:
    """Roll each launch out for at least `rows` rows, `draws` times with each member.

    Every track gets the same draws, so its result depends on no other.
    """
    stride = max(round(FRAME / dt), 1)
    count = math.ceil((rows - 1) / stride)
    times = np.arange(count * stride + 1, dtype=float) * dt
    halves = np.random.default_rng(0).normal(0, _CHANCE, (len(members), draws // 2, len(_CHANCE)))
    rollouts = []
    for member, half in zip(members, halves, strict=True):
        chance = np.repeat(np.vstack([half, -half]), len(launches), axis=0)
        states = np.tile(launches, (draws, 1))
        states[:, 10:] += np.einsum("ni,nij->nj", chance[:, :3], axes_of(states[:, 3:7]))
        rollouts.append(member.roll(states, times, np.exp(chance[:, 3]), chance[:, 4]))
    paths, impacts = (np.concatenate(parts) for parts in zip(*rollouts, strict=True))
    paths = paths.reshape(-1, len(launches), len(times), 7)
    impacts = impacts[:, 1:].reshape(-1, len(launches), count, stride).max(-1)
    middle, frames = median(paths), heading_frames(launches)
    story = tell(paths[:, :, ::stride], impacts, middle[:, ::stride], frames, stride * dt)
    return Consensus(middle, frames, stride, story)
