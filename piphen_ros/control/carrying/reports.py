"""How a carrier's graph describes the load and the traffic."""

from dataclasses import replace

from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.graph import SemanticGraph
from piphen_ros.scene.objects import SceneObject

END = "load_end"
FRONT, BACK = "red", "blue"
"""The load's two ends are objects, so that fusion averages its heading as well as its place."""
_END_SIZE, _HEIGHT = (0.3, 0.3, 0.1), 0.8
"""[m]. The height is of the load's middle."""


def load_end(robot: str, color: str, point: complex, sigma: float, now: float) -> SceneObject:
    """The FRONT or the BACK, as a robot sees it in the map [m] at a time on its clock [s]."""
    position = point.real, point.imag, _HEIGHT
    return SceneObject(
        END, color, position, _END_SIZE, id=f"{robot}/{color}", position_sigma=sigma, last_seen=now
    )


def without_stale_ends(graph: SemanticGraph, age: float) -> SemanticGraph:
    """Less the ends that its robot only remembers, and has not seen for `age` [s]."""
    fresh = tuple(o for o in graph.objects if o.label != END or graph.stamp - o.last_seen < age)
    return replace(graph, objects=fresh)


def rides(item: SceneObject, load: Footprint) -> bool:
    """Whether a thing is cargo on a load with this outline."""
    return item.bottom > _HEIGHT and load.distance(*item.position[:2]) < 0
