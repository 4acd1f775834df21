"""From one frame to measured objects. Robots, `piphen perceive` and the benchmark all run this."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from piphen_ros.perception import shapes, surface
from piphen_ros.perception.blocks import is_block
from piphen_ros.perception.detectors import Detector
from piphen_ros.perception.naming.view import View
from piphen_ros.perception.segmentation.segmenter import Instance, Segmentation
from piphen_ros.perception.segmentation.supports import Support, SupportHint
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.graph import SemanticGraph
from piphen_ros.scene.objects import PARTLY_SEEN, UNKNOWN, SceneObject, relate
from piphen_ros.scene.pose import Array, vec3
from piphen_ros.scene.room import Room, Surface
from piphen_ros.scene.signals import Frame, Sighting

_EVERYWHERE = Footprint(0, 0, radius=math.inf)


@dataclass(frozen=True)
class Percept:
    """What one frame shows, in a frame with z up.

    Attributes:
        segmentation: Its instances are in the same order as `objects`.
        camera: The optical frame, levelled against the main surface, shape (4, 4).
        level: The main surface's height [m].
        objects: Named by their shape, or by the detector.
    """

    segmentation: Segmentation
    camera: Array
    level: float = 0.0
    objects: tuple[SceneObject, ...] = ()

    def sighting(self) -> Sighting:
        """What a tracker and a localiser need."""
        grid, eye = self.segmentation.grid, vec3(self.camera[:3, 3])
        if not any(len(support.outline) for support in self.segmentation.supports):
            return Sighting(grid.frame.stamp, self.objects, camera=eye)
        view = grid, self.camera, self.level
        edges, relief = surface.edges(*view), surface.relief(*view)
        return Sighting(grid.frame.stamp, self.objects, edges, self.level, relief, camera=eye)

    def view(self, index: int) -> View:
        """A copy of one object's pixels and points, for naming it."""
        instance, stride = self.segmentation.instances[index], self.segmentation.stride
        within = np.mgrid[:stride, :stride].reshape(2, -1).T
        rows, columns = (instance.cells[:, None] * stride + within).reshape(-1, 2).T
        points = instance.points @ self.camera[:3, :3].T + self.camera[:3, 3]
        return View.from_pixels(self.segmentation.grid.frame.color, rows, columns, points)

    def graph(self) -> SemanticGraph:
        """The frame on its own as a graph. An object's id is its label in the mask."""
        objects = tuple(replace(item, id=str(n)) for n, item in enumerate(self.objects, 1))
        levels = [self.camera[2, 3] - support.drop for support in self.segmentation.supports]
        surfaces = [
            Surface("surface" if z == self.level else f"surface_{number}", _EVERYWHERE, z)
            for number, z in enumerate(levels, 1)
        ]
        room = Room(tuple(surfaces), _EVERYWHERE)
        stamp = self.segmentation.grid.frame.stamp
        return SemanticGraph("camera", stamp, (), objects, relate(objects, {}, room))


def perceive(
    detector: Detector,
    frame: Frame,
    camera: Array | None = None,
    heights: Sequence[float] = (),
    ignore: NDArray[np.bool_] | None = None,
) -> Percept:
    """Segment a frame and measure its objects.

    Args:
        detector: Makes the masks.
        frame: Colour and depth.
        camera: The optical frame in a frame with z up, shape (4, 4). Without it, results are in a
            frame on the main surface, under the camera, with x the way that it looks.
        heights: Of the known surfaces in that frame [m]. If any are given, no other counts.
        ignore: Pixels on the robot's own arms.
    """
    hint = None
    if camera is not None:
        hint = SupportHint(camera[2, :3], tuple(camera[2, 3] - height for height in heights))
    found = detector.detect(frame, hint, ignore)
    if not found.supports:
        return Percept(found, np.eye(4) if camera is None else camera)

    # The main surface is the one that carries most, or else the highest.
    loads = np.bincount([i.support for i in found.instances], minlength=len(found.supports))
    main = found.supports[len(loads) - 1 - int(loads[::-1].argmax())]
    camera = _levelled(camera, main, heights)
    levels = [float(camera[2, 3] - found.supports[i.support].drop) for i in found.instances]
    measured = [shapes.measure(i, camera, z) for i, z in zip(found.instances, levels, strict=True)]
    if not len(main.outline):  # Where the surface cannot be seen, nor can where objects end.
        measured = [replace(o, position_sigma=max(o.position_sigma, PARTLY_SEEN)) for o in measured]
    objects = tuple(
        _named(item, instance, camera, found.grid.color)
        for item, instance in zip(shapes.seat(measured, levels), found.instances, strict=True)
    )
    return Percept(found, camera, float(camera[2, 3] - main.drop), objects)


def _named(
    item: SceneObject, instance: Instance, camera: Array, colors: NDArray[np.uint8]
) -> SceneObject:
    """The object under the name that its shape gives it, unless the detector gave it one."""
    if item.label != UNKNOWN:
        return item
    name = "block" if is_block(item, instance, camera, colors) else shapes.name_by_shape(item)
    return item if name == UNKNOWN else replace(item, label=name)


def _levelled(camera: Array | None, support: Support, heights: Sequence[float]) -> Array:
    """Trust the fitted plane over the head's encoders, which cannot see its gear play."""
    levelled = np.eye(4)
    if camera is None:
        right, away, up = support.axes
        levelled[:3, :3], levelled[2, 3] = (away, -right, up), support.drop
        return levelled
    x, y, z = camera[:3, :3] @ support.normal
    # The least rotation that takes the fitted normal to the vertical.
    cross = np.array([[0, 0, -x], [0, 0, -y], [x, y, 0]])
    levelled[:3] = camera[:3]
    levelled[:3, :3] = (np.eye(3) + cross + cross @ cross / (1 + z)) @ camera[:3, :3]
    if heights and len(support.outline):
        seen = camera[2, 3] - support.drop
        levelled[2, 3] = support.drop + min(heights, key=lambda height: abs(height - seen))
    return levelled
