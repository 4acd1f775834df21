"""How a block rides against the two fingers that swing it, whichever way round it lies.

One finger would let a block veer, so the jaw is open and both push, side by side. The distances
and angles here were fitted to simulated swings.
"""

import cmath
import math
from typing import NamedTuple

from piphen_ros.scene.objects import SceneObject

OPENING = 0.052
"""Of the jaw [m]."""
_GAP = 0.031
"""The fingers lean, so at a block's upper edge they are only this far apart [m]."""
_SQUARES_UP = (-0.52, 0.66)
"""Skewed within these bounds, a block comes round to face the fingers, which differ [rad]."""


_CREEP, _USUAL_TURN = 0.028, 0.48
"""Face on, a block creeps outwards and falls behind [m/rad]; `_ON_FACE` is for this turn [rad]."""


class _Ride(NamedTuple):
    """One way of riding.

    Attributes:
        drift: How far outwards the block moves before it parts [m].
        inside: From the tool out to the block's centre by then [m].
        finger: From the tool forwards to where the fingers bear [m].
        veer: As in `Seat`.
    """

    drift: float
    inside: float
    finger: float
    veer: float


_ON_FACE = _Ride(drift=0.013, inside=0.031, finger=0.005, veer=0.07)
_ON_CORNER = _Ride(drift=0.0, inside=0.009, finger=0.0, veer=-0.03)


class Seat(NamedTuple):
    """A block against the fingers. Points are x + iy [m].

    Attributes:
        center: Where its centre would be at the start if it already lay as it will ride.
        tool: From that centre to the tool, with x away from the pivot and y along the swing.
        veer: How far outwards of the tangent it leaves, since it slips before it parts [rad].
    """

    center: complex
    tool: complex
    veer: float


def seat(item: SceneObject, pivot: complex, sense: float, turn: float = _USUAL_TURN) -> Seat:
    """Where to put the fingers, to swing a block about `pivot` to the left (1) or right (-1).

    They square up a block that is fairly square already. Otherwise they take its nearest corner
    between them, at the place where both touch at once. `turn` is the whole swing's [rad].
    """
    center = complex(*item.position[:2])
    outward = (center - pivot) / abs(center - pivot)
    yaw = item.yaw - cmath.phase(outward)
    quarter = round(yaw / (math.pi / 2))
    skew = sense * (yaw - quarter * math.pi / 2)  # Positive if its inner rear corner trails.
    wide, deep = item.size[quarter % 2] / 2, item.size[1 - quarter % 2] / 2
    cos, sin = math.cos(skew), math.sin(skew)
    if _SQUARES_UP[0] < skew < _SQUARES_UP[1]:
        ride, creep = _ON_FACE, _CREEP * (turn - _USUAL_TURN)
        # The middle of its rear face stays put while it comes round.
        center += complex(deep * sin + ride.drift + creep, sense * deep * (1 - cos)) * outward
        tool = complex(-creep, creep - deep)
    else:
        ride = _ON_CORNER
        aside = wide * cos - deep * abs(sin) - _GAP / 2 * math.cos(2 * skew)
        depth = deep * cos + abs(sin) * (wide - _GAP * cos)
        tool = complex(-math.copysign(1, skew) * aside, -depth)
    return Seat(center, tool - complex(ride.inside, ride.finger), ride.veer)
