"""Will this placement be stable?"""

import math

from piphen_ros.scene.stability import Placement, Verdict


class Stability:
    """Static tipping analysis of an upright object on a level support.

    Args:
        min_tilt_deg: The object must survive being tilted by this angle.
    """

    def __init__(self, min_tilt_deg: float = 8.0) -> None:
        self._min_slope = math.tan(math.radians(min_tilt_deg))

    def answer(self, request: str) -> str:
        """Reply to a `Placement` with a `Verdict`."""
        placement = Placement.model_validate_json(request)
        item = placement.item
        x, y, _ = item.position
        # Both outlines are convex, so the nearest edge of their overlap is the nearer of theirs.
        own = -item.footprint.distance(x, y)
        supported = -placement.support.distance(x, y) - 2 * item.position_sigma
        margin = min(own, supported)
        stable = margin > self._min_slope * item.size[2] / 2
        trouble = "is too slender to stand" if own < supported else "would tip over the edge"
        verdict = Verdict(stable=stable, margin=margin, reason="" if stable else trouble)
        return verdict.model_dump_json()
