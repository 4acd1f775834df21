"""The short cut for a body that lies flat on a surface with nothing else touching it."""

import math

from piphen_ros.pipn.prior.solids import BOX, Solid, axes_of
from piphen_ros.pipn.prior.vectors import TINY, add, inner, into, load

_LEVEL = math.cos(math.radians(1.0))
_GAP = 0.001
_SUNK = 0.01
_STEADY = 0.005
"""Of any point, up or down [m/s]."""


@inner
def slide(body: Solid, surface: Solid, gravity: float, seconds: float) -> bool:
    """Slow the body by friction and return true, unless it is lopsided or might tip or fall.

    Force and torque lie on an ellipsoid (Howe and Cutkosky's limit surface), with the weight
    borne at the outline's corners or rim, as it is in the general case.
    """
    if body.offset[0] or body.offset[1] or body.offset[2]:
        return False
    a, b, c = load(body.half)
    inverse_inertia = body.inverse_inertia[2]
    if abs(body.z[2]) < _LEVEL:
        if body.shape != BOX or max(abs(body.x[2]), abs(body.y[2])) < _LEVEL:
            return False
        if abs(body.x[2]) >= _LEVEL:
            a, c, inverse_inertia = c, a, body.inverse_inertia[0]
        else:
            b, c, inverse_inertia = c, b, body.inverse_inertia[1]
    arm = math.sqrt(a * a + b * b) if body.shape == BOX else a
    x, y, z = into(axes_of(surface), add(load(body.position), load(surface.position), -1.0))
    if surface.shape == BOX:
        inset = min(surface.half[0] - abs(x), surface.half[1] - abs(y))
    else:
        inset = surface.half[0] - math.sqrt(x * x + y * y)
    (vx, vy, vz), (wx, wy, wz) = load(body.velocity), load(body.spin)
    rocking = abs(vz) + math.sqrt(wx * wx + wy * wy) * arm
    if inset < arm or not -_SUNK < z - surface.half[2] - c < _GAP or rocking > _STEADY:
        return False
    slip = math.sqrt(vx * vx + vy * vy + (wz * arm) ** 2)
    if slip > _STEADY and body.friction * c > min(a, b):
        return False
    loss = body.friction * gravity * seconds / (slip + TINY)
    keep = max(1 - loss, 0.0)
    body.velocity[0], body.velocity[1], body.velocity[2] = vx * keep, vy * keep, 0.0
    keep = max(1 - loss * arm * arm * inverse_inertia / body.inverse_mass, 0.0)
    body.spin[0], body.spin[1], body.spin[2] = 0.0, 0.0, wz * keep
    return True
