"""The built-in predictor."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import vec3


class ConstantVelocity:
    """Objects keep their velocity for a short while, then count as having come to rest.

    Args:
        coast: The time constant with which an unobserved velocity fades [s].
    """

    def __init__(self, coast: float = 0.4) -> None:
        self._coast = coast

    def predict(self, objects: Sequence[SceneObject], seconds: float) -> list[SceneObject]:
        """The objects `seconds` later."""
        return [self._advance(item, seconds) if any(item.velocity) else item for item in objects]

    def _advance(self, item: SceneObject, seconds: float) -> SceneObject:
        kept, velocity = math.exp(-seconds / self._coast), np.array(item.velocity)
        travel = velocity * self._coast * (1 - kept)
        return replace(
            item,
            position=vec3(item.position + travel),
            velocity=vec3(np.round(velocity * kept, 2)),
            position_sigma=math.hypot(item.position_sigma, *travel / 2),
        )
