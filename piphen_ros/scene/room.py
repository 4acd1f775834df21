"""The shared map: what the owner says about the room."""

import math
from dataclasses import dataclass

from piphen_ros.scene.footprint import Footprint

MAP_FRAME = "map"


@dataclass(frozen=True)
class Surface:
    """A level rectangle that objects rest on and that robots drive around."""

    name: str
    footprint: Footprint
    height: float


@dataclass(frozen=True)
class Room:
    """Surfaces, and the free floor that robots must stay inside, in the map frame."""

    surfaces: tuple[Surface, ...]
    floor: Footprint

    def surface_at(self, x: float, y: float, z: float = math.inf) -> Surface | None:
        """The highest surface under a point, if there is any."""
        under = (s for s in self.surfaces if s.height < z and s.footprint.distance(x, y) <= 0)
        return max(under, key=lambda surface: surface.height, default=None)

    def nearest_surface(self, x: float, y: float) -> Surface:
        """The surface closest to a point."""
        return min(self.surfaces, key=lambda surface: surface.footprint.distance(x, y))
