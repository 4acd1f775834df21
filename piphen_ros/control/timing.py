"""Turning a path into one sample per control step."""

import math

import numpy as np

from piphen_ros.scene.pose import Array
from piphen_ros.scene.signals import CONTROL_PERIOD


def resample(path: Array, along: Array, at: Array) -> Array:
    """Interpolate knots of shape (T, D), found at positions `along`, at the positions `at`."""
    return np.column_stack([np.interp(at, along, column) for column in path.T])


def timed(path: Array, durations: Array, ramp: float) -> Array:
    """Follow a path from rest to rest, at full speed wherever it is not starting or stopping.

    Args:
        path: Knots, shape (T, D).
        durations: How long each segment takes at full speed [s], shape (T - 1,).
        ramp: Time from rest to full speed [s].

    Returns:
        One row per control step, ending on the last knot.
    """
    along = np.concatenate([[0], np.cumsum(durations + 1e-9)])
    total = along[-1] + ramp if along[-1] > ramp else 2 * math.sqrt(along[-1] * ramp)
    steps = math.ceil(total / CONTROL_PERIOD)
    middle = (np.arange(steps) + 0.5) * total / steps
    travelled = np.cumsum(np.minimum(np.minimum(middle, total - middle), ramp))
    return resample(path, along, np.concatenate([[0], travelled]) * along[-1] / travelled[-1])
