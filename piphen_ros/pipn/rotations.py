"""Batches of unit quaternions, as w, x, y, z in the last axis."""

import numpy as np

from piphen_ros.scene.pose import Array

_UNITS = np.array([[0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0]])
_SIGNS = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, -1, -1, 1], [1, 1, -1, -1]])
_TABLE = np.eye(4)[_UNITS] * _SIGNS[..., None]
PRODUCT = _TABLE.reshape(16, 4)
"""Takes the flattened outer product of two quaternions to their Hamilton product."""
CONJUGATE = np.array([1.0, -1.0, -1.0, -1.0])
_AXES = np.einsum("aim,b,mbo->abio", _TABLE, CONJUGATE, _TABLE)[..., 1:, 1:].reshape(16, 9)


def compose(second: Array, first: Array) -> Array:
    """One rotation after another."""
    return _outer(second, first) @ PRODUCT


def axes_of(quaternions: Array) -> Array:
    """The turned x, y and z axes as rows, shape (..., 3, 3)."""
    return (_outer(quaternions, quaternions) @ _AXES).reshape(*quaternions.shape[:-1], 3, 3)


def from_angles(angles: Array) -> Array:
    """From roll, pitch and yaw about fixed axes [rad], shape (N, 3)."""
    (cr, cp, cy), (sr, sp, sy) = np.cos(angles.T / 2), np.sin(angles.T / 2)
    cc, cs, sc, ss = cr * cp, cr * sp, sr * cp, sr * sp
    return np.array([cc * cy + ss * sy, sc * cy - cs * sy, cs * cy + sc * sy, cc * sy - ss * cy]).T


def to_angles(quaternions: Array) -> Array:
    """To roll, pitch and yaw about fixed axes [rad], shape (N, 3). The length does not matter."""
    w, x, y, z = quaternions.T
    # Half sums and differences of roll and yaw stay well defined at a pitch of 90 degrees.
    plus, minus = np.arctan2(z + x, w - y), np.arctan2(z - x, w + y)
    pitch = 2 * np.arctan2(np.hypot(w + y, z - x), np.hypot(w - y, z + x)) - np.pi / 2
    return (np.array([plus - minus, pitch, plus + minus]).T + np.pi) % (2 * np.pi) - np.pi


def _outer(a: Array, b: Array) -> Array:
    products = a[..., :, None] * b[..., None, :]
    return products.reshape(*products.shape[:-2], 16)
