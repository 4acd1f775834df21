"""The built-in detector: plain-coloured objects on a level surface, from depth and colour."""

from collections.abc import Sequence
from dataclasses import replace

from piphen_ros.perception.plane import PlaneView
from piphen_ros.perception.segments import segment
from piphen_ros.perception.shapes import measure
from piphen_ros.scene.objects import SceneObject, support_of
from piphen_ros.scene.pose import Array
from piphen_ros.scene.signals import Frame, Sighting


class TabletopDetector:
    """Fits the surface, segments what rises above it, and names each part by its shape."""

    def detect(self, frame: Frame, camera_in_base: Array, heights: Sequence[float]) -> Sighting:
        """Describe one frame. Without a surface in view, the sighting is empty."""
        view = PlaneView.find(frame, camera_in_base, heights)
        if view is None:
            return Sighting(frame.stamp)
        found = [item for part in segment(view) if (item := measure(part, view.level))]
        objects = tuple(_seated(item, support_of(item, found)) for item in found)
        return Sighting(frame.stamp, objects, view.edges(), view.level, view.relief())


def _seated(item: SceneObject, support: SceneObject | None) -> SceneObject:
    """Objects are measured from the surface up: take off the thickness of what they stand on."""
    if support is None:
        return item
    height = item.top - support.floor
    item = replace(item, size=(*item.size[:2], height), cavity=min(item.cavity, height))
    return item.resting_at(*item.position[:2], support.floor, item.yaw)
