"""Choosing the simulated fleet, for both `piphen demo` and `sim.launch.py`."""

import json
from pathlib import Path

from piphen_ros.backends.gazebo.install import find_gazebo
from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.fleet.simulation import World
from piphen_ros.planning.task import Task
from piphen_ros.scene.errors import BadFile, PiphenError
from piphen_ros.simulation.demos.catalogue import DEMOS, team_fleet


def simulated_fleet(
    file: Path | None,
    task: Task | None = None,
    robots: int | None = None,
    seed: int | None = None,
    backend: str | None = None,
) -> Fleet:
    """The fleet in a file, or else the demo's, with the objects that the task needs.

    `seed` and `backend` replace the fleet's own. Real robots lose their `camera_topics`, since a
    simulator publishes on the default ones.

    Raises:
        PiphenError: If the choices conflict, or the fleet is not a simulated one.
    """
    if file is None and task and (demo := _demo_for(task)):
        fleet = team_fleet(demo, robots, seed or 0)
    elif file is None:
        world = _world_for(task) if task else "table"
        fleet = demo_fleet(2 if robots is None else robots, world=world)
    elif robots is None:
        fleet = Fleet.load(file)
    else:
        raise PiphenError(f"{file} lists its own robots; give a fleet file or a number, not both")
    settings = fleet.model_dump(mode="json")
    for robot in settings["robots"].values() if fleet.physical else ():
        del robot["camera_topics"]
    settings["backend"] = backend or fleet.backend
    settings["simulation"]["seed"] = fleet.simulation.seed if seed is None else seed
    fleet = Fleet.parse(json.dumps(settings, ensure_ascii=False), "options")
    if fleet.physical:
        raise BadFile(
            f"{file or 'options'}: backend: `{fleet.backend}` has no simulator; "
            "choose `mujoco`, or start real robots with `piphen up`"
        )
    return fleet


def check_scorable(fleet: Fleet, *, lockstep: bool = False) -> None:
    """Raise a PiphenError unless a referee can watch this fleet here, before anything starts."""
    remedy = "start it with `piphen up`, then run `piphen task`"
    if fleet.physical:
        raise PiphenError("backend: only a simulated fleet can be scored; write `backend: mujoco`")
    if fleet.backend == "isaac":
        raise PiphenError(f"backend: Isaac Sim has no referee; {remedy}")
    if fleet.backend != "gazebo":
        return
    if lockstep:
        raise PiphenError("--lockstep: Gazebo runs only over ROS; drop it, or choose `mujoco`")
    if fleet.gazebo.ros_gz_bridge:
        raise PiphenError(f"gazebo.ros_gz_bridge: it carries nothing for the referee; {remedy}")
    if fleet.gazebo.attach and fleet.simulation.objects is None:
        raise PiphenError(
            f"gazebo.attach: the referee knows only `simulation.objects`; list some, or {remedy}"
        )
    find_gazebo()


def _demo_for(task: Task) -> str:
    """The demo whose room a task needs: its own, or the one for a skill that it names."""
    skills = {goal.skill for goal in task.together}
    return next((name for name in DEMOS if name in skills or task == Task.find(name)), "")


def _world_for(task: Task) -> World:
    for goal in task.goals:
        if goal.skill != "place":
            return goal.skill
    named = [selector.label for g in task.goals for selector in (g.what, g.onto) if selector]
    return "tray" if "tray" in named else "table"
