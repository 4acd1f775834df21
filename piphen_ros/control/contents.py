"""What lies in a dish, and travels with it. The planner and the skills go by the same rules.

A dish's own frame is level, with its origin under its centre and x along its yaw.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from piphen_ros.control.grasps import by_rim
from piphen_ros.fleet.rules import Rules
from piphen_ros.scene.objects import UNKNOWN, SceneObject
from piphen_ros.scene.pose import Pose2, vec3
from piphen_ros.scene.room import Room

MAX_HEAP = 0.06
"""Contents may rise this far above the rim [m]. A robot keeps no more room round its load."""


def contents_of(dish: SceneObject, objects: Sequence[SceneObject]) -> list[SceneObject]:
    """What stands in a dish, or on something that does."""
    lowest = [item for item in objects if dish.carries(item)]
    return [o for o in objects if o in lowest or any(under.underlies(o) for under in lowest)]


def laden(dish: SceneObject, contents: Iterable[SceneObject]) -> SceneObject:
    """The dish, as heavy as it is with its contents."""
    return replace(dish, mass=dish.mass + sum(item.mass for item in contents))


def against_carrying(
    rules: Rules, room: Room, dish: SceneObject, contents: Iterable[SceneObject]
) -> str:
    """Why a dish cannot be carried with these in it, or else an empty string."""
    for item in contents:
        if not by_rim(dish):
            return f"it has no rim to keep the {item.name} on it"
        if item.top > dish.top + MAX_HEAP:
            return f"the {item.name} rises more than {100 * MAX_HEAP:.0f} cm above its rim"
        if reason := rules.against_moving(room, item, ()):
            return f"the {item.name} in it is {reason}"
        if item.label == UNKNOWN and rules.unknown_objects == "leave":
            return f"`rules.unknown_objects` says to leave the {item.name} object in it"
    return ""


def packed(contents: Iterable[SceneObject], dish: SceneObject) -> tuple[SceneObject, ...]:
    """Contents that are given in the map, in their dish's own frame."""
    frame = Pose2(*dish.position[:2], dish.yaw).inverse()
    return tuple(_shifted(item, frame, -dish.bottom) for item in contents)


def unpacked(contents: Iterable[SceneObject], dish: SceneObject) -> list[SceneObject]:
    """The reverse, wherever the dish is by then."""
    return [_shifted(item, Pose2(*dish.position[:2], dish.yaw), dish.bottom) for item in contents]


def _shifted(item: SceneObject, frame: Pose2, rise: float) -> SceneObject:
    x, y, z = (moved := item.moved(frame)).position
    return replace(moved, position=vec3((x, y, z + rise)))
