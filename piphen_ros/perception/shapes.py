"""From an instance's points to an object: pose, size, shape, colour and likely mass."""

import colorsys
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from piphen_ros.perception import fitting
from piphen_ros.perception.segmentation.segmenter import Instance
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.objects import PARTLY_SEEN, UNKNOWN, SceneObject
from piphen_ros.scene.pose import Array, Vec3, vec3

_HUES = {"red": 0, "orange": 28, "yellow": 55, "green": 125, "blue": 215, "purple": 280}
_WALL = 0.005
_THINNEST = 0.003
_RIM_BAND, _CORNER, _STRETCHES = 0.015, 0.02, 8
"""A rim is looked for this near a side and this far from its ends [m], in so many stretches."""
_SHELL_DENSITY, _SOLID_DENSITY = 950.0, 500.0
"""Hollow things are taken for plastic, and closed ones for half-full packages [kg/m^3]."""


def measure(instance: Instance, camera: Array, level: float) -> SceneObject:
    """The object that an instance shows, from its lowest seen point up.

    Args:
        instance: Its points and colour.
        camera: The optical frame in a frame with z up, shape (4, 4).
        level: The height in that frame of the plane under it [m].
    """
    points = fitting.thinned(instance.points, camera)
    bottom, top = fitting.span(points, 0.0, 0.0, 1.0, len(points) // 50)
    top = max(top, level + _THINNEST)
    bottom = min(max(bottom, level), top - _THINNEST)
    cut = instance.cropped or instance.hidden
    outline, tilt = _disc(points, bottom, top, cut=cut), (0.0, 0.0)
    if outline:
        (x, y), size = outline[:2], (2 * outline.radius, 2 * outline.radius, top - bottom)
        position = (x, y, (top + bottom) / 2)
    else:
        position, size, tilt, yaw = _box(points, bottom, top)
        outline = Footprint(position[0], position[1], yaw, size[0] / 2, size[1] / 2)

    floor, thickening, _ = fitting.interior(points, *outline)
    if math.isnan(floor):  # A cup hides its own bottom.
        floor = bottom + _WALL if outline.radius else top
    may_be_open = outline.radius or (size[1] > max(size[2], 0.1) and not any(tilt))
    hollow = may_be_open and top - floor > max(_WALL, 0.3 * (top - bottom))
    # A circle is known from a part of it, and a rectangle from most of its outline. A thin one
    # needs all of it, because either end is a small share. An open one is always hidden by its
    # load, so only its rim can tell.
    if outline.radius or not cut:
        partial = False
    elif hollow:
        partial = not _rimmed(instance, camera, outline, (top + floor) / 2)
    else:
        partial = size[1] < 0.035 or instance.covered > 0.2
    distance = math.dist(position[:2], camera[:2, 3])
    rgb = vec3(instance.color / 255)
    return SceneObject(
        label=instance.name or UNKNOWN,
        color=color_name(rgb),
        rgb=rgb,
        position=position,
        size=size,
        # The x axis points to the thinner end: a fork's tines.
        yaw=outline.yaw + math.pi * (thickening > 0 and not outline.radius and not any(tilt)),
        tilt=tilt,
        round=outline.radius > 0,
        cavity=top - floor if hollow else 0.0,
        confidence=0.6 if cut else 1.0,
        position_sigma=0.003 + 0.008 * distance**2 + partial * PARTLY_SEEN,
    )


def seat(objects: Sequence[SceneObject], levels: Sequence[float]) -> list[SceneObject]:
    """Extend each object down to what it stands on: another object, or the plane at its level."""
    seated = []
    for item, level in zip(objects, levels, strict=True):
        x, y, _ = item.position
        floors = [
            other.floor
            for other in objects
            if other is not item
            and abs(other.position[0] - x) < sum(other.size)
            and abs(other.position[1] - y) < sum(other.size)
            and other.bottom < item.bottom + 0.004
            and other.floor < item.bottom + max(0.008, 0.1 * item.size[2])
            and other.floor < item.top - _THINNEST
            and other.footprint.distance(x, y) < 0
        ]
        height = item.top - max([level, *floors])
        size = item.size if any(item.tilt) else (item.size[0], item.size[1], height)
        position = item.position if any(item.tilt) else (x, y, item.top - height / 2)
        cavity = min(item.cavity, height - _THINNEST) if item.cavity else 0.0
        mass = _mass(size, cavity) * (math.pi / 4 if item.round else 1.0)
        seated.append(
            replace(
                item, position=position, size=size, cavity=cavity, mass=mass, mass_sigma=mass / 2
            )
        )
    return seated


def name_by_shape(item: SceneObject) -> str:
    """Tableware is told by its proportions alone. Anything else is UNKNOWN."""
    length, width, height = item.size
    if not item.whole or any(item.tilt):
        return UNKNOWN
    if item.round and item.cavity:
        if 0.045 < length < 0.11 and 0.6 * length < height < 2 * length:
            return "cup"
        if 0.12 < length < 0.32 and height < 0.04:
            return "plate"
    elif item.cavity and length > 0.25 and width > 0.11 and height < 0.05:
        return "tray"
    elif 0.11 < length < 0.26 and width < 0.04 and height < 0.02:
        return "cutlery"
    return UNKNOWN


def color_name(rgb: Vec3) -> str:
    """The basic colour term for an RGB value, 0 to 1."""
    hue, saturation, value = colorsys.rgb_to_hsv(*rgb)
    if value < 0.15:
        return "black"
    if saturation < 0.25:
        return "white" if value > 0.5 else "grey"
    return min(_HUES, key=lambda name: abs(math.remainder(hue * 360 - _HUES[name], 360)))


def _rimmed(instance: Instance, camera: Array, outline: Footprint, height: float) -> bool:
    """Whether some rim shows above a height [m] on all four sides of an open box."""
    points = instance.points @ camera[:3, :3].T + camera[:3, 3]
    high = outline.pose.inverse().apply(points[points[:, 2] > height, :2])
    halves = outline.half_x, outline.half_y
    for axis, sign in product((0, 1), (1, -1)):
        along = high[sign * high[:, axis] > halves[axis] - _RIM_BAND, 1 - axis]
        reach = halves[1 - axis] - _CORNER
        if np.count_nonzero(np.histogram(along, _STRETCHES, (-reach, reach))[0]) < 2:
            return False
    return True


def _disc(points: Array, bottom: float, top: float, *, cut: bool) -> Footprint | None:
    """The circle of a rim, if most of one shows, or else of an upright cylinder's near side.

    The end of a tray that is `cut` off has three sides, which come close to a circle as well.
    """
    height = top - bottom
    bands = [(top - min(0.4 * height, 0.015), math.inf, 0.6)]
    if height > 0.04:
        bands.append((bottom + 0.2 * height, top - 0.2 * height, 0.4))
    for low, high, needed in bands:
        band = (points[:, 2] >= low) & (points[:, 2] <= high)
        x, y, radius, spread, share = fitting.circle(points, band)
        for _ in range(3):  # Leave out a handle.
            if share >= needed and 0.003 < spread < 0.3 * radius:
                band &= np.hypot(points[:, 0] - x, points[:, 1] - y) < radius + 1.2 * spread
                x, y, radius, spread, share = fitting.circle(points, band)
        if radius > 0.015 and share >= needed and spread < min(0.06 * radius + 0.001, 0.0045):
            outline = Footprint(x, y, radius=radius + _WALL / 2)
            inside = fitting.interior(points, *outline)[2] < 0.15  # Room for a handle.
            plain = high > top and not cut
            if inside and (plain or spread < _spread_about_box(points, band)):
                return outline
    return None


def _spread_about_box(points: Array, band: NDArray[np.bool_]) -> float:
    """As for a circle [m]. Two sides of a small cube lie close to one, but closer to a box."""
    axes, low, high = fitting.oriented_box(points, False)
    beyond = np.abs(points[band] @ axes.T - (low + high) / 2) - (high - low) / 2
    return float(beyond[:, :2].max(1).std())


def _box(points: Array, bottom: float, top: float) -> tuple[Vec3, Vec3, tuple[float, float], float]:
    """Centre, size, roll and pitch, and yaw."""
    axes, low, high = fitting.oriented_box(points, top - bottom > 0.04)
    (xx, xy, xz), (_, _, yz), (_, _, zz) = axes.tolist()
    tilt = (0.0, 0.0) if zz == 1 else (math.atan2(yz, zz), -math.asin(xz))
    if zz == 1:
        low[2], high[2] = bottom, top
    size = vec3((high - low).clip(min=_THINNEST))
    return vec3((low + high) / 2 @ axes), size, tilt, math.atan2(xy, xx)


def _mass(size: Vec3, cavity: float) -> float:
    length, width, height = size
    if cavity:
        return _SHELL_DENSITY * (length * width + 2 * (length + width) * height) * _WALL / 2
    return _SOLID_DENSITY * length * width * height
