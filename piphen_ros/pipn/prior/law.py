"""The learned part of a contact: a small network that corrects its friction and rebound."""

import math

from piphen_ros.pipn.prior.impulses import COLLISION, Contact
from piphen_ros.pipn.prior.solids import Solid, axes_of, velocity_at
from piphen_ros.pipn.prior.vectors import ZERO, across, add, cross, dot, inner, into, load, store
from piphen_ros.scene.pose import Array

INPUTS, OUTPUTS = 12, 3
"""A law has a row for each hidden unit: its input weights, then its output weights."""


@inner
def _squash(x: float) -> float:
    return x / math.sqrt(1 + x * x)


@inner
def correct(contact: Contact, body: Solid, law: Array) -> None:
    """Change how a body is about to strike a surface, or to slide on it.

    The inputs are the same whichever way the scene faces, and are scaled to about one. The outputs
    scale the friction, shift the restitution, and give the restitution along the surface. So
    whatever the weights, a contact remains one impulse inside a cone of friction, and cannot pull.
    """
    normal, arm, axes = load(contact.normal), load(contact.arm_a), axes_of(body)
    velocity = velocity_at(body, arm)
    ahead = across(velocity, normal, ZERO)
    slip, closing = dot(velocity, ahead), max(contact.closing, 0.0)
    struck, reach = min(closing / (2 * COLLISION), 1.0), 1 / body.radius
    (x, y, z), (u, v, w) = into(axes, arm), into(axes, normal)
    inputs = (
        1.0,
        2 * _squash(closing) - 1,
        2 * struck / (1 + 4 * closing) ** 2,  # A light tap.
        1 - struck,
        _squash(20 * (1 - u**4 - v**4 - w**4)) - 0.5,  # Whether it is tilted.
        3 * _squash(slip) - 2,
        2 * reach * dot(arm, ahead),  # Where the point is, as it slips,
        2 * reach * abs(dot(arm, cross(normal, ahead))) - 0.5,
        4 * reach * dot(arm, normal) + 3,
        reach * x,  # and on the body.
        reach * y,
        reach * z,
    )
    change = ZERO
    for unit in range(len(law)):
        drive = 0.0
        for k in range(INPUTS):
            drive += law[unit, k] * inputs[k]
        change = add(change, load(law[unit, INPUTS:]), _squash(drive))
    contact.friction *= math.exp(change[0])
    contact.restitution = min(max(contact.restitution + change[1] / 2, 0.0), 1.0)
    store(contact.recoil, add(ZERO, ahead, -slip * struck * min(max(2 * change[2], 0.0), 1.0)))
