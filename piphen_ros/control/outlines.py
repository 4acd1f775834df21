"""Distances to footprints, compiled. A footprint is the first six numbers of an array."""

import math

from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.kernel import kernel
from piphen_ros.scene.pose import Array

_distance = kernel(Footprint.distance)


@kernel
def outline_distance(outline: Array, x: float, y: float) -> float:
    """Signed distance of one point [m], negative inside."""
    return _distance(
        Footprint(outline[0], outline[1], outline[2], outline[3], outline[4], outline[5]), x, y
    )


@kernel
def least_distance(outline: Array, points: Array) -> float:
    """Signed distance of the nearest of N points [m], given with shape (N, 2)."""
    least = math.inf
    for index in range(len(points)):
        least = min(least, outline_distance(outline, points[index, 0], points[index, 1]))
    return least
