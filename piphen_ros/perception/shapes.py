"""From a segment's points to an object: its outline, height, class, colour and likely mass."""

import colorsys
import math
from dataclasses import replace

import cv2
import numpy as np

from piphen_ros.perception.segments import Segment
from piphen_ros.scene.footprint import Footprint, signed_distances
from piphen_ros.scene.objects import UNKNOWN, SceneObject
from piphen_ros.scene.pose import Array

_HUES = {"red": 0, "orange": 28, "yellow": 55, "green": 125, "blue": 215, "purple": 280}
_WALL = 0.005
_PLASTIC = 950.0
"""Mass is that of a plastic shell, or of a plastic solid [kg/m^3]."""


def measure(segment: Segment, level: float) -> SceneObject | None:
    """The object that a segment shows, standing at height `level`; None if too little shows."""
    xy, heights = segment.points[:, :2], segment.points[:, 2] - level
    rank = int(0.98 * len(heights))
    height = float(np.partition(heights, rank)[rank])
    if heights.min() > max(0.03, height / 2):
        return None  # It hangs in the air: part of an arm, or something that one carries.
    outline = _ring(xy[heights > 0.6 * height]) or _box(segment, heights)
    if outline is None:
        return None

    inside = heights[signed_distances([outline], xy)[0][:, 0] < -0.015]
    floor = float(np.median(inside)) if len(inside) > 10 else _WALL if outline.radius else height
    length, width = 2 * (outline.half_x + outline.radius), 2 * (outline.half_y + outline.radius)
    item = SceneObject(
        label=UNKNOWN,
        color=color_name(segment.color),
        position=(outline.x, outline.y, level + height / 2),
        size=(length, width, height),
        yaw=outline.yaw,
        round=outline.radius > 0,
        cavity=height - floor if height - floor > _WALL else 0.0,
        position_sigma=0.002 + 0.008 * (outline.x**2 + outline.y**2),
    )
    mass = _PLASTIC * _volume(item)
    return replace(item, label=_classify(item), mass=mass, mass_sigma=mass / 2)


def color_name(rgb: Array) -> str:
    """The basic colour term for an RGB value, 0 to 255."""
    hue, saturation, value = colorsys.rgb_to_hsv(*rgb / 255)
    if value < 0.15:
        return "black"
    if saturation < 0.25:
        return "white" if value > 0.5 else "grey"
    return min(_HUES, key=lambda name: abs(math.remainder(hue * 360 - _HUES[name], 360)))


def _ring(rim: Array) -> Footprint | None:
    """The circle through the rim, if more than half of a round rim is there."""
    if len(rim) < 20:
        return None
    origin = rim.mean(0)
    design = np.column_stack([2 * (rim - origin), np.ones(len(rim))])
    center = origin + np.linalg.lstsq(design, ((rim - origin) ** 2).sum(1))[0][:2]
    spokes = (rim - center) @ (1, 1j)
    sectors = np.unique((np.angle(spokes) * 16 / math.tau) // 1)
    radii = np.abs(spokes)
    if radii.std() > 0.0045 or radii.mean() < 0.015 or len(sectors) < 10:
        return None
    return Footprint(float(center[0]), float(center[1]), radius=float(radii.mean()) + _WALL / 2)


def _box(segment: Segment, heights: Array) -> Footprint | None:
    """The tightest rectangle, with x towards the thinner end, if all its sides were seen."""
    xy = segment.points[:, :2]
    hull = cv2.convexHull(xy.astype(np.float32))
    (x, y), (length, width), degrees = cv2.minAreaRect(hull)
    if length < width:
        length, width, degrees = width, length, degrees + 90
    corners_seen = width > 0.08 and cv2.contourArea(hull) > 0.92 * length * width
    if segment.cropped or (segment.hidden and not corners_seen):
        return None
    yaw = math.radians(degrees)
    along = (xy - (x, y)) @ (math.cos(yaw), math.sin(yaw))
    thickens = np.cov(along, heights)[0, 1] > 0
    return Footprint(x, y, yaw + math.pi * thickens, length / 2, width / 2)


def _classify(item: SceneObject) -> str:
    length, width, height = item.size
    if item.round and item.cavity:
        if 0.045 < length < 0.11 and height > 0.6 * length:
            return "cup"
        if 0.12 < length < 0.32 and height < 0.045:
            return "plate"
    elif 0.1 < length < 0.26 and width < 0.04 and height < 0.03:
        return "cutlery"
    elif length > 0.25 and width > 0.11 and height < 0.05:
        return "tray"
    return UNKNOWN


def _volume(item: SceneObject) -> float:
    length, width, height = item.size
    share = math.pi / 4 if item.round else 1.0
    if not item.cavity:
        return share * length * width * height
    return share * (length * width + 2 * (length + width) * height) * _WALL / 2
