"""The geometry of a push. The arm swings about its pan axis, and lets go along the tangent.

A swing is the arm's fastest motion, because all of its reach multiplies one servo's speed. Where
the axis stands settles how far the block must slide, and the turn settles which way.
"""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

from piphen_ros.control.seating import Seat, seat
from piphen_ros.control.stations import DOCKED, Station, is_clear, standoff, workable
from piphen_ros.robot.arm import Arm
from piphen_ros.robot.base import Base
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.room import Room

RADIUS = 0.335
"""From the pan axis to the block's centre [m]."""
TOLERANCE = 0.03
"""A push succeeds if the block stops this close to its target [m]."""
_PROBE_SHARE = 0.68
"""Of the way to the target, the slipperiest block goes this share when it is probed."""
_INBOARD = 0.27
"""The probe aims this far to the side of the target [rad]."""
_LEAST_TURN = 0.4
"""The fingers need this much to seat a block and bring it to the top speed [rad]."""
_LEAST_SLIDE = 0.35
"""A short push is slower, and needs less: it may leave this share of its way to the slide."""
_SHORTEST = 0.015
_MAX_BEARING = 1.25


@dataclass(frozen=True)
class Swing:
    """A push as seen from above. Points are x + iy in the map [m].

    Attributes:
        pivot: The arm's pan axis.
        target: Where the block should stop.
        sense: 1 for a swing to the left, and -1 for one to the right.
        seat: Where the block starts, and how it rides.
    """

    pivot: complex
    target: complex
    sense: float
    seat: Seat

    @classmethod
    def about(cls, pivot: complex, item: SceneObject, target: complex) -> Self:
        """The swing about a given point that sends a block to a target."""
        sense = math.copysign(1, cmath.phase((target - pivot) / (point(item.position) - pivot)))
        rough = cls(pivot, target, sense, seat(item, pivot, sense))
        return cls(pivot, target, sense, seat(item, pivot, sense, rough.turn(rough.slide)))

    @property
    def radius(self) -> float:
        """Of the block's arc [m]."""
        return abs(self.seat.center - self.pivot)

    @property
    def slide(self) -> float:
        """How far the block must slide free to come to the target [m]."""
        offset = cmath.rect(self.radius, self.seat.veer)
        reach = abs(self.target - self.pivot)
        return max(math.sqrt(max(reach**2 - offset.real**2, 0.0)) - offset.imag, 0.0)

    def turn(self, slide: float) -> float:
        """The turn [rad] after which a slide of `slide` [m] ends nearest to the target."""
        sweep = cmath.phase((self.target - self.pivot) / (self.seat.center - self.pivot))
        return abs(sweep) - cmath.phase(_end(self.radius, slide, self.seat))

    def bearing(self, turn: float) -> float:
        """Of the block from the pivot, after the arm turns by `turn` [rad]."""
        return cmath.phase(self.seat.center - self.pivot) + self.sense * turn

    def launch(self, turn: float) -> Pose2:
        """The block's centre and the way that it goes, if it parts after `turn` [rad]."""
        bearing = self.bearing(turn)
        place = self.pivot + cmath.rect(self.radius, bearing)
        return Pose2(place.real, place.imag, bearing + self.sense * (math.pi / 2 - self.seat.veer))


def point(position: Sequence[float]) -> complex:
    """A position as seen from above."""
    return complex(*position[:2])


def _end(radius: float, slide: float, riding: Seat) -> complex:
    """Where a slide ends, from the pivot, with x towards the parting and y along the swing."""
    return radius + cmath.rect(slide, math.pi / 2 - riding.veer)


def _pivots(item: SceneObject, target: complex, longest: float) -> Iterator[complex]:
    """On each side of the way, where the pan axis must stand for the block to part earliest."""
    for sense in (1, -1):
        riding = Seat(point(item.position), 0j, 0.0)
        for _ in range(2):  # How the block rides depends on the pivot in turn.
            way = target - riding.center
            inward = RADIUS * (1 - math.cos(_LEAST_TURN))
            earliest = cmath.sqrt(abs(way) ** 2 - inward**2).real - RADIUS * math.sin(_LEAST_TURN)
            slide = min(longest, max(earliest, _LEAST_SLIDE * abs(way)))
            reach = abs(_end(RADIUS, slide, riding))
            along = (abs(way) ** 2 + RADIUS**2 - reach**2) / (2 * abs(way))
            if abs(along) > RADIUS:
                break
            across = sense * math.sqrt(RADIUS**2 - along**2)
            pivot = riding.center + complex(along, across) * way / abs(way)
            riding = seat(item, pivot, sense)
        else:
            yield pivot


def swing_station(
    room: Room, base: Base, arm: Arm, item: SceneObject, target: complex, longest: float = math.inf
) -> Station | None:
    """The station for the push that lets go earliest, if there is one.

    Args:
        room: Gives the surface.
        base: The robot's base.
        arm: The arm that swings.
        item: The block.
        target: Where it should stop, on the same surface.
        longest: The furthest that the arm can make it slide [m].
    """
    block = item.position[:2]
    surface = room.surface_at(*block)
    if surface is None or surface is not room.surface_at(target.real, target.imag):
        return None
    if not workable(surface) or abs(target - point(block)) < _SHORTEST:
        return None
    outline = surface.footprint
    for pivot, quarter in product(_pivots(item, target, longest), range(4)):
        depth = (outline.half_x, outline.half_y)[quarter % 2]
        edge = outline.pose @ Pose2(yaw=quarter * math.pi / 2) @ Pose2(-depth)
        axis, center = map(point, edge.inverse().apply([(pivot.real, pivot.imag), block]).tolist())
        pose = edge @ Pose2(-standoff(base), axis.imag - float(arm.pan_axis[1]))
        docks = DOCKED <= arm.pan_axis[0] - axis.real <= standoff(base)
        in_front = abs(cmath.phase(center - axis)) < _MAX_BEARING
        if docks and in_front and is_clear(room, base, pose, 0.02):
            return Station(pose, standoff(base), base)
    return None


def probe_aim(room: Room, item: SceneObject, target: complex) -> complex:
    """Where the probe would send the slipperiest block.

    It aims a little inboard. That leads away from the edge, and it offsets the spin that a swing
    gives, so that the block comes to rest fairly square to the second push.
    """
    block = point(item.position)
    middle = point(room.nearest_surface(*item.position[:2]).footprint)
    side = ((middle - block) * (target - block).conjugate()).imag
    return block + (target - block) * cmath.rect(_PROBE_SHARE, math.copysign(_INBOARD, side))


def push_space(
    room: Room, base: Base, arm: Arm, item: SceneObject, target: complex
) -> Footprint | None:
    """The floor that a robot may sweep during both pushes, or None if it cannot make the first."""
    station = swing_station(room, base, arm, item, probe_aim(room, item, target))
    if station is None or room.surface_at(target.real, target.imag) is None:
        return None
    across = station.pose.inverse().apply((target.real, target.imag))[1] - arm.pan_axis[1]
    space = station.space
    return Footprint(
        *space.pose @ Pose2(0, across / 2), space.half_x, abs(across) / 2, space.radius
    )
