"""What a demo of teamwork supplies. The simulator, the referee and the commands do the rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from piphen_ros.backends.truth import Truth
from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.simulation import Prop
from piphen_ros.planning.task import Task
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Array


class Umpire(Protocol):
    """Judges what the objects' final places do not show. The referee judges those."""

    def watch(self) -> None:
        """Take note after one step of the physics."""

    def faults(self, task: Task) -> Mapping[str, str]:
        """Further subtasks by name, each with what is wrong, or an empty string if it is done."""


@dataclass(frozen=True)
class Demo:
    """A seeded room for the shipped task of the same name.

    Attributes:
        fleet: The keys of a fleet file for so many robots. It refuses a count that does not fit.
        layout: What stands on the surfaces of that fleet's room, or of the user's own.
        umpire: Made afresh when a task starts, from the objects as they stood at first.
        robots: How many there are by default.
    """

    fleet: Callable[[int, np.random.Generator], Mapping[str, object]]
    layout: Callable[[Fleet, np.random.Generator], Sequence[Prop]]
    umpire: Callable[[Truth, Fleet, Sequence[SceneObject]], Umpire] | None = None
    robots: int = 2


def robots_at(starts: Array) -> dict[str, object]:
    """A fleet file's `robots`, from a row of x [m], y [m] and heading [degrees] for each."""
    return {
        f"robot{number}": {"start": {"at": (x, y), "yaw_deg": yaw}}
        for number, (x, y, yaw) in enumerate(starts.round(2).tolist(), 1)
    }
