"""How a carrier's graph describes the load and the traffic."""

from piphen_ros.scene.objects import SceneObject

END = "load_end"
FRONT, BACK = "red", "blue"
"""The load's two ends are objects, so that fusion averages its heading as well as its place."""
_END_SIZE = (0.3, 0.3, 0.1)


def load_end(robot: str, color: str, point: complex, sigma: float, now: float) -> SceneObject:
    """The FRONT or the BACK, as a robot sees it in the map [m] at a time on its clock [s]."""
    position = point.real, point.imag, 0.8
    return SceneObject(
        END, color, position, _END_SIZE, id=f"{robot}/{color}", position_sigma=sigma, last_seen=now
    )
