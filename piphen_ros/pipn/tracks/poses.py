"""Batches of poses: a position [m] and then a quaternion (w, x, y, z), in the last axis."""

import numpy as np

from piphen_ros.pipn.rotations import CONJUGATE, axes_of, compose
from piphen_ros.scene.pose import Array

_MEDIAN_ROUNDS = 8


def difference(poses: Array, others: Array) -> Array:
    """The shift [m] and the rotation vector [rad] from `others`, in the map, shape (..., 6)."""
    turn = compose(poses[..., 3:7], others[..., 3:7] * CONJUGATE)
    sine = np.linalg.norm(turn[..., 1:], axis=-1, keepdims=True)
    angle = np.copysign(2 * np.arctan2(sine, abs(turn[..., :1])), turn[..., :1])
    shift = poses[..., :3] - others[..., :3]
    return np.concatenate([shift, turn[..., 1:] * angle / (sine + 1e-15)], axis=-1)


def displace(poses: Array, change: Array) -> Array:
    """The inverse of `difference`."""
    half = np.linalg.norm(change[..., 3:], axis=-1, keepdims=True) / 2
    turn = np.concatenate([np.cos(half), change[..., 3:] * np.sinc(half / np.pi) / 2], axis=-1)
    turned = compose(turn, poses[..., 3:7])
    return np.concatenate([poses[..., :3] + change[..., :3], turned], axis=-1)


def rates(poses: Array, dt: float) -> Array:
    """Velocity and angular velocity in the map, by central differences. (N, K, 7) to (N, K, 6)."""
    steps = difference(poses[:, 1:], poses[:, :-1]) / dt
    steps = np.concatenate([steps[:, :1], steps, steps[:, -1:]], axis=1)
    return (steps[:, 1:] + steps[:, :-1]) / 2


def as_states(poses: Array, dt: float) -> Array:
    """With velocities, as files hold them. (N, K, 7) to (N, K, 13)."""
    speeds = rates(poses, dt)
    spins = np.einsum("...ij,...j", axes_of(poses[..., 3:]), speeds[..., 3:])
    return np.concatenate([poses, speeds[..., :3], spins], axis=-1)


def median(poses: Array) -> Array:
    """The pose that is least far from all those along the first axis, by Weiszfeld's method.

    Where rollouts part ways, such as over which face lands up, it follows the larger group.
    """
    signs = np.copysign(1.0, np.vecdot(poses[..., 3:], poses[0, ..., 3:]))
    position, turn = _middle(poses[..., :3], 1e-4), _middle(poses[..., 3:] * signs[..., None], 1e-3)
    return np.concatenate([position, turn / np.linalg.norm(turn, axis=-1, keepdims=True)], axis=-1)


def _middle(points: Array, grain: float) -> Array:
    middle = points.mean(0)
    for _ in range(_MEDIAN_ROUNDS):
        away = points - middle
        weights = (np.einsum("...i,...i", away, away) + grain**2) ** -0.5
        middle = np.einsum("m...,m...i->...i", weights / weights.sum(0), points)
    return middle
