"""The process list as launch actions. Only the launch files import this module."""

from collections.abc import Iterable

from launch.actions import Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from piphen_ros.fleet.processes import SIM, Process


def nodes(processes: Iterable[Process]) -> list[Node]:
    """One action for each process. The launch ends when the simulator does."""
    return [
        Node(
            package="piphen",
            executable=process.executable,
            namespace=process.namespace,
            parameters=[
                {
                    name: ParameterValue(v, value_type=type(v))
                    for name, v in process.parameters.items()
                }
            ],
            additional_env=dict(process.environment),
            output="screen",
            on_exit=Shutdown(reason="the simulator ended") if process.name == SIM else None,
        )
        for process in processes
    ]
