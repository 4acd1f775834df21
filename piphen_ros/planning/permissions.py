"""What a plan may move, and where to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from piphen_ros.control.contents import against_carrying, contents_of
from piphen_ros.fleet.rules import Rules, overweight
from piphen_ros.planning.subtasks import Subtask
from piphen_ros.scene.objects import UNKNOWN, SceneObject
from piphen_ros.scene.room import Room

NOT_ALLOWED = f"an {UNKNOWN} object, which nobody has allowed the robots to take"


@dataclass(frozen=True)
class Permissions:
    """The owner's rules and answers. Each method gives a reason, or else an empty string.

    Attributes:
        rules: From the fleet file.
        payload: The most that any robot may lift [kg].
        granted: The ids of the unknown objects that the owner has said may be taken.
    """

    rules: Rules = field(default_factory=Rules)
    payload: float = math.inf
    granted: frozenset[str] = frozenset()

    def against(self, room: Room, item: SceneObject, objects: Sequence[SceneObject]) -> str:
        """Why an object must stay where it is."""
        allowed = self.rules.unknown_objects == "take" or item.id in self.granted
        unknown = NOT_ALLOWED if item.label == UNKNOWN and not allowed else ""
        return self.rules.against_moving(room, item, objects) or unknown

    def against_move(self, room: Room, subtask: Subtask, objects: Sequence[SceneObject]) -> str:
        """Why an object that may be touched cannot go to its target."""
        item, target = subtask.item, subtask.target
        if item is None or subtask.done:
            return ""
        if subtask.skill == "push":
            x, y, _ = (target or item).position
            return self.rules.against_pushing(room, item, x, y, objects)
        barred = self.rules.against_placing(room, target, objects) if target else ""
        contents = contents_of(item, objects) if subtask.laden else ()
        spilled = against_carrying(self.rules, room, item, contents)
        return barred or spilled or overweight(item, self.payload)
