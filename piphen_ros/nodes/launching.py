"""The process list as launch actions. Only the launch files import this module."""

from collections.abc import Iterable
from pathlib import Path

from launch import Action, LaunchContext, Substitution
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.processes import SIM, Process, processes


def nodes(wanted: Iterable[Process]) -> list[Node]:
    """One action for each process. The launch ends when the simulator does."""
    return [
        Node(
            package="piphen",
            executable=process.executable,
            namespace=process.namespace,
            parameters=[{name: _verbatim(value) for name, value in process.parameters.items()}],
            additional_env=dict(process.environment),
            output="screen",
            on_exit=Shutdown(reason="the simulator ended") if process.name == SIM else None,
        )
        for process in wanted
    ]


def part_of_fleet(*names: str | Substitution) -> list[Action]:
    """Declare the `fleet` argument, and start the named processes of that file."""

    def start(context: LaunchContext) -> list[Node]:
        path = Path(context.launch_configurations["fleet"])
        fleet = Fleet.load(path)
        parts = (name if isinstance(name, str) else name.perform(context) for name in names)
        return nodes(process for part in parts for process in processes(fleet, path, part))

    fleet_file = DeclareLaunchArgument("fleet", description="The fleet file")
    return [fleet_file, OpaqueFunction(function=start)]


def _verbatim(value: str | float | bool) -> ParameterValue:
    """Launch would otherwise read a string as YAML, and a file named "1" as a number."""
    return ParameterValue(value, value_type=type(value))
