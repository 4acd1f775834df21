"""The learned part of a collision: a small network that corrects its friction and rebound."""

import math

from piphen_ros.pipn.prior.impulses import Contact
from piphen_ros.pipn.prior.solids import Solid, axes_of, velocity_at
from piphen_ros.pipn.prior.vectors import ZERO, across, add, cross, dot, inner, into, load, store
from piphen_ros.scene.pose import Array

INPUTS, OUTPUTS = 10, 3
"""A law has a row for each hidden unit: its input weights, then its output weights."""


@inner
def correct(contact: Contact, body: Solid, law: Array) -> None:
    """Change how a body is about to strike a surface.

    The inputs are the same whichever way the scene faces. The outputs scale the friction, shift
    the restitution, and give the restitution across the normal. So whatever the weights, the
    collision remains one impulse inside a cone of friction, and cannot pull.
    """
    normal, arm = load(contact.normal), load(contact.arm_a)
    velocity = velocity_at(body, arm)
    ahead = across(velocity, normal, ZERO)
    slip, reach = dot(velocity, ahead), 2 / body.radius
    x, y, z = into(axes_of(body), arm)
    inputs = (
        1.0,
        2 * math.tanh(contact.closing) - 1,
        2 * math.exp(-4 * contact.closing),
        3 * math.tanh(slip) - 2,
        reach * dot(arm, ahead),
        reach * abs(dot(arm, cross(normal, ahead))) - 0.5,
        2 * reach * dot(arm, normal) + 3,
        reach * x / 2,
        reach * y / 2,
        reach * z / 2,
    )
    change = ZERO
    for unit in range(len(law)):
        drive = 0.0
        for k in range(INPUTS):
            drive += law[unit, k] * inputs[k]
        change = add(change, load(law[unit, INPUTS:]), math.tanh(drive))
    contact.friction *= math.exp(change[0])
    contact.restitution = min(max(contact.restitution + change[1] / 2, 0.0), 1.0)
    store(contact.recoil, add(ZERO, ahead, -slip * min(max(2 * change[2], 0.0), 1.0)))
