"""The brain's world as RViz markers."""

from collections.abc import Iterator

from visualization_msgs.msg import Marker, MarkerArray

from piphen_ros.nodes.convert import basics
from piphen_ros.scene.graph import SemanticGraph
from piphen_ros.scene.pose import Vec3
from piphen_ros.scene.room import MAP_FRAME, Room

_WOOD = (0.6, 0.45, 0.3, 1.0)
_BOARD = 0.03


def encode_markers(world: SemanticGraph, room: Room) -> MarkerArray:
    """Surfaces, objects and names. The first marker clears what was shown before."""
    markers = [Marker(action=Marker.DELETEALL), *_markers(world, room)]
    for number, marker in enumerate(markers):
        marker.id = number
        basics.set_header(marker.header, world.stamp, MAP_FRAME)
    return MarkerArray(markers=markers)


def _markers(world: SemanticGraph, room: Room) -> Iterator[Marker]:
    for surface in room.surfaces:
        x, y, yaw, half_x, half_y, _ = surface.footprint
        centre, size = (x, y, surface.height - _BOARD / 2), (2 * half_x, 2 * half_y, _BOARD)
        yield _marker("surfaces", Marker.CUBE, centre, yaw, size, _WOOD)
    for item in world.objects:
        shape = Marker.CYLINDER if item.round else Marker.CUBE
        marker = _marker("objects", shape, item.position, 0, item.size, (*item.rgb, 1))
        basics.set_pose(marker.pose, item.position, item.yaw, item.tilt)
        yield marker
        yield _label(item.id, (*item.position[:2], item.top + 0.04), 0.025)
    for robot in world.robots:
        yield _label(f"{robot.name} {robot.fault}".strip(), (*robot.pose[:2], 1.35), 0.08)


def _label(text: str, position: Vec3, height: float) -> Marker:
    marker = _marker("names", Marker.TEXT_VIEW_FACING, position, 0, (0, 0, height), (1, 1, 1, 1))
    marker.text = text
    return marker


def _marker(
    group: str, shape: int, position: Vec3, yaw: float, size: Vec3, rgba: tuple[float, ...]
) -> Marker:
    marker = Marker(ns=group, type=shape)
    basics.set_pose(marker.pose, position, yaw)
    basics.set_vector(marker.scale, size)
    marker.color.r, marker.color.g, marker.color.b, marker.color.a = map(float, rgba)
    return marker
