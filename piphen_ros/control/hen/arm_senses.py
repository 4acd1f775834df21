"""What the arm's policy is shown: its goal, and the graph's objects as the arm would meet them."""

import math

import numpy as np

from piphen_ros.control.envelope import TOP_SPEEDS, margins
from piphen_ros.control.trajopt import EFFORT
from piphen_ros.scene.kernel import kernel
from piphen_ros.scene.pose import Array

SHARES = np.array([0, 0.08, 0.18, 0.3, 0.45, 0.6, 0.8, 1])
"""Where, on the straight way to its goal, an arm's clearances are taken."""
GOAL_SENSES = 9
ARM_SENSES = GOAL_SENSES + 7 * len(SHARES)


@kernel
def sense_reach(error: Array, clearances: Array, jacobians: Array) -> Array:
    """For an arm: the way to its goal, and how each point on that way is pushed aside.

    Args:
        error: From the present configuration to the goal, shape (6,).
        clearances: Of the spheres at SHARES of the way [m], shape (T, P). A slide, which is
            meant to touch, has no spheres.
        jacobians: Of those, shape (T, P, 6).
    """
    senses = np.zeros(ARM_SENSES)
    seconds = max(np.abs(error / TOP_SPEEDS).max(), 1e-9)
    senses[:6] = error / TOP_SPEEDS / seconds
    senses[6], senses[7] = min(seconds, 2.0), min(5 * seconds, 1.0)
    if not clearances.size:
        return senses
    senses[8] = 1
    spare = clearances - margins(clearances[0], clearances[-1], SHARES, seconds)
    for step, share in enumerate(SHARES):
        row = senses[GOAL_SENSES + 7 * step :]
        row[0] = math.tanh(15 * clearances[step].min())
        # The least change of configuration that frees the worst sphere, as a change of direction.
        sphere = spare[step].argmin()
        slope = jacobians[step, sphere] / EFFORT
        size = max(-spare[step, sphere], 0.0) / ((slope * slope).sum() + 1e-3)
        for axis in range(6):
            push = size * slope[axis] / EFFORT[axis] / TOP_SPEEDS[axis]
            row[1 + axis] = 2 * math.tanh(push / (share * seconds + 0.05))
    return senses
