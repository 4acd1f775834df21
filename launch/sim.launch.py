"""A whole simulated fleet: MuJoCo, a cerebellum for each robot, the brain and the micro-brains."""

import atexit
from pathlib import Path
from tempfile import TemporaryDirectory

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import evaluate_condition_expression
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from piphen_ros.fleet.processes import SIM, processes
from piphen_ros.nodes.launching import nodes
from piphen_ros.nodes.scenario import simulated_fleet
from piphen_ros.planning.task import Task
from piphen_ros.scene.graph import BRAIN

ARGUMENTS = {
    "fleet": ("", "A fleet file; by default, the demo's fleet"),
    "robots": ("", "How many robots the demo's fleet has; by default, 2"),
    "seed": ("", "Picks the layout and the noise; by default, the fleet's own"),
    "view": ("false", "Open MuJoCo's window"),
    "task": ("", "A shipped task's name or a task file, to run once the robots are ready"),
}


def _fleet(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    file, task = Path(given["fleet"]) if given["fleet"] else None, given["task"]
    robots, seed = (int(given[name]) if given[name] else None for name in ("robots", "seed"))
    fleet = simulated_fleet(file, Task.find(task) if task else None, robots, seed)

    folder = TemporaryDirectory(prefix="piphen-")
    atexit.register(folder.cleanup)
    path = Path(folder.name) / "fleet.yaml"
    path.write_text(fleet.model_dump_json(), encoding="utf-8")

    view = evaluate_condition_expression(context, [LaunchConfiguration("view")])
    job = {"task": task} if task else {}
    return nodes(processes(fleet, path, parameters={SIM: {"view": view, **job}, BRAIN: job}))


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, and start every process."""
    arguments = (
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    )
    return LaunchDescription([*arguments, OpaqueFunction(function=_fleet)])
