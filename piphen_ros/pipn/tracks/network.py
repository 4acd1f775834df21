"""The PC-TCN, run along a rollout: it corrects the path, and says how far off it may still be."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from piphen_ros.pipn.maths import Maths, Tensor
from piphen_ros.pipn.network import look_back
from piphen_ros.pipn.rotations import axes_of
from piphen_ros.pipn.tracks.poses import difference
from piphen_ros.scene.pose import Array

FRAME = 0.027
"""About how long one of the network's steps is [s]."""
_POWERS = np.array(
    [
        (4, 0, 0),
        (0, 4, 0),
        (0, 0, 4),
        (3, 1, 0),
        (1, 3, 0),
        (3, 0, 1),
        (1, 0, 3),
        (0, 3, 1),
        (0, 1, 3),
    ]
)
"""Sums of these products over a box's axes tell its attitude, but not which face is which."""
_POWER_MEANS = 0.6 * (_POWERS.max(1) == 4)
_COLLISION = 0.1


class TrackDesign(BaseModel):
    """The model's sizes, as its file's notes hold them.

    Attributes:
        width: Of the PC-TCN.
        time_blocks: Of the PC-TCN.
        draws: Perturbed rollouts for each member of the ensemble.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    width: Annotated[int, Field(ge=8, le=4096)]
    time_blocks: Annotated[int, Field(ge=1, le=8)]
    draws: Annotated[int, Field(ge=2, le=100, multiple_of=2)]


class Story(NamedTuple):
    """What an ensemble of rollouts says of each frame, for each of N tracks. Frames come first.

    Attributes:
        features: In the launch's heading frame, shape (K, N, F).
        moving: From 0 at rest to 1, shape (K, N, 1).
        age: Frames before this one, shape (K, N).
        calm: Frames since the last collision, shape (K, N).
    """

    features: Tensor
    moving: Tensor
    age: Tensor
    calm: Tensor


def heading_frames(launches: Array) -> Array:
    """Rows ahead, left and up, shape (N, 3, 3). The first two fade if a box drops straight."""
    x, y = launches[:, 7:9].T / np.hypot(np.hypot(*launches[:, 7:9].T), 0.05)
    return np.array([[x, y, 0 * x], [-y, x, 0 * x], [0 * x, 0 * x, 1 + 0 * x]]).transpose(2, 0, 1)


def tell(paths: Array, impacts: Array, middle: Array, frames: Array, seconds: float) -> Story:
    """Describe the K frames between K + 1 poses.

    Args:
        paths: M rollouts of each track, shape (M, N, K + 1, 7).
        impacts: Their collisions in each frame [m/s], shape (M, N, K).
        middle: Their median, shape (N, K + 1, 7).
        frames: From `heading_frames`.
        seconds: Of a frame.
    """
    speeds = difference(paths[:, :, 1:], paths[:, :, :-1]).mean(0) / seconds
    velocity, spin = speeds[..., :3] @ frames.mT, speeds[..., 3:] @ frames.mT / 4
    axes = axes_of(middle[:, 1:, 3:]) @ frames[:, None].mT
    attitude = (axes[..., None, :] ** _POWERS).prod(-1).sum(-2) - _POWER_MEANS
    away = paths[:, :, 1:, :3] - middle[:, 1:, :3]
    spread = np.log1p(300 * np.linalg.norm(away, axis=-1, keepdims=True).mean(0))
    change = np.diff(velocity, axis=1, prepend=velocity[:, :1])
    skew = np.tanh(300 * away.mean(0) @ frames.mT)
    parts = 2 * velocity, 4 * change, spin, abs(spin), 3 * attitude, skew, spread
    age = np.broadcast_to(np.arange(impacts.shape[2]), impacts.shape[1:])
    calm = age - np.maximum.accumulate(age * (impacts.mean(0) > _COLLISION), axis=1)
    moving = np.tanh(10 * np.linalg.norm(velocity, axis=-1, keepdims=True))
    story = np.concatenate(parts, axis=-1), moving, age, calm
    return Story(*(part.swapaxes(0, 1).astype(np.float32) for part in story))


def forward(m: Maths, design: TrackDesign, story: Story) -> Tensor:
    """The network's raw outputs, which `accumulate` gives a meaning."""
    nodes = m.dropout(m.relu(m.linear("story", story.features, design.width, 0.6)))
    nodes = look_back(m, nodes, story.age, story.calm, design.time_blocks)
    return m.linear("head", nodes, 7, 0.0)


def accumulate(m: Maths, outputs: Tensor, moving: Tensor) -> tuple[Tensor, Tensor]:
    """Sum the outputs over the frames, shape (K, N, 7). So a box that has stopped stays put.

    Returns:
        The shift in the heading frame, shape (K, N, 3), and the radius that holds the true
        position nine times in ten, shape (K, N, 1). Both are in lengths of the box's side.
    """
    velocity = 0.005 * outputs[..., :3] + 0.001 * outputs[..., 3:6].cumsum(0)
    growth = 0.01 * m.xp.exp(3 * m.xp.tanh(outputs[..., 6:] / 3))
    return (velocity * moving).cumsum(0), (growth * moving).cumsum(0) + 0.005
