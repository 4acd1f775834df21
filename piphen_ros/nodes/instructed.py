"""The demo's task and fleet, for a task's name, a file or a sentence."""

from collections.abc import Iterator
from math import degrees
from pathlib import Path

from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.simulation import Prop
from piphen_ros.language.chat import LanguageModel
from piphen_ros.nodes.scenario import simulated_fleet
from piphen_ros.planning.instructions.interpreter import Interpreter
from piphen_ros.planning.instructions.orders import Refusal, Unread, Unseen
from piphen_ros.planning.instructions.reading import is_sentence
from piphen_ros.planning.instructions.setting import Setting
from piphen_ros.planning.task import Task
from piphen_ros.simulation.worlds import starting_objects

_WORLDS = "tray", "table", "stack", "push"


def scenario_for(
    wish: str, file: Path | None, robots: int | None, seed: int | None, backend: str | None
) -> tuple[Task | None, Fleet]:
    """A task, and a simulated fleet for it. The other arguments are those of `simulated_fleet`.

    A sentence gets no task here: it is read once the robots run, against what they see. The
    simulator's layouts are tried only to set the stage, which is the first where it makes sense.

    Raises:
        Refusal: If a sentence makes sense nowhere.
    """
    if not is_sentence(wish):
        task = Task.find(wish)
        return task, simulated_fleet(file, task, robots, seed, backend)
    interpreter, refusals = Interpreter(LanguageModel.configured()), []
    fleets = (simulated_fleet(file, Task.find(world), robots, seed, backend) for world in _WORLDS)
    for fleet in [next(fleets)] if file else _and_without_plates(fleets):
        try:
            interpreter.read(wish, Setting.of(fleet, starting_objects(fleet)))
        except Unread:
            raise
        except Refusal as refusal:
            refusals.append(refusal)
        else:
            return None, fleet
    raise min(refusals, key=lambda refusal: isinstance(refusal, Unseen))


def _and_without_plates(fleets: Iterator[Fleet]) -> Iterator[Fleet]:
    """Last comes a table that can be cleared: plates are wider than the tray."""
    yield (fleet := next(fleets))
    yield from fleets
    props = tuple(
        Prop.model_validate(
            {"class": o.label, "color": o.color, "at": o.position[:2], "yaw_deg": degrees(o.yaw)}
        )
        for o in starting_objects(fleet)
        if o.label != "plate"
    )
    simulation = fleet.simulation.model_copy(update={"objects": props})
    yield fleet.model_copy(update={"simulation": simulation})
