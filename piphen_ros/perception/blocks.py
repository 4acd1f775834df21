"""Telling a toy block from other things of its size: it is an exact cuboid of one colour."""

import numpy as np
from numpy.typing import NDArray

from piphen_ros.perception import fitting
from piphen_ros.perception.segmentation.segmenter import Instance
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Array

_SHORTEST, _LONGEST = 0.021, 0.25
_COVERED = 0.1
"""With more of its outline out of sight, its size would be wrong."""
_ON_FACE = 0.8
"""A point lies on a face if it is within this share of the position's sigma."""
_BRIGHT = 0.65
"""The least saturation of a toy's paint."""
_SAME_CHROMA = 0.08
_PLAIN, _NEARLY_ALL = 0.88, 0.95
"""The shares that must agree in colour, which bleeds along the outline, and in shape."""


def is_block(
    item: SceneObject, instance: Instance, camera: Array, colors: NDArray[np.uint8]
) -> bool:
    """Whether nearly all of an object's points lie on its box's faces, and share one colour.

    Args:
        item: As measured, in a frame with z up.
        instance: What it was measured from.
        camera: The optical frame in that frame, shape (4, 4).
        colors: RGB on the grid that the instance's cells index, shape (H, W, 3).
    """
    upright = not (item.round or item.cavity or any(item.tilt))
    sized = min(item.size) > _SHORTEST and max(item.size) < _LONGEST
    if not (upright and sized and item.whole and instance.covered < _COVERED):
        return False
    pixels = colors[tuple(instance.cells[:: len(instance.cells) // 100 + 1].T)] + 1.0
    chroma = pixels / pixels.sum(1, keepdims=True)  # Shading leaves it unchanged.
    if np.mean(np.abs(chroma - np.median(chroma, 0)).sum(1) < _SAME_CHROMA) < _PLAIN:
        return False
    points = item.footprint.pose.inverse().apply(fitting.thinned(instance.points, camera))
    beyond = np.abs(points - (0, 0, item.position[2])) - np.divide(item.size, 2)
    return bool(np.mean(np.abs(beyond.max(1)) < _ON_FACE * item.position_sigma) >= _NEARLY_ALL)


def is_toy(item: SceneObject) -> bool:
    """Whether it is a brightly painted block. A dull one may well be a cardboard box."""
    return item.label == "block" and min(item.rgb) < (1 - _BRIGHT) * max(item.rgb)
