"""The built-in predictor."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import vec3


class ConstantVelocity:
    """Objects keep their velocity for a short while, then count as having come to rest.

    Args:
        coast: How long after its last sighting an object is taken to move on [s].
    """

    def __init__(self, coast: float = 0.5) -> None:
        self._coast = coast

    def predict(
        self, objects: Sequence[SceneObject], start: float, end: float
    ) -> list[SceneObject]:
        """The objects at time `end`, given them at time `start`."""
        return [self._advance(item, start, end) if any(item.velocity) else item for item in objects]

    def _advance(self, item: SceneObject, start: float, end: float) -> SceneObject:
        stop = item.last_seen + self._coast
        travel = np.multiply(item.velocity, max(min(end, stop) - start, 0.0))
        velocity = item.velocity if end < stop else (0.0, 0.0, 0.0)
        return replace(item, position=vec3(item.position + travel), velocity=velocity)
