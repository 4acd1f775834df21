"""`piphen sdf`: write a fleet's files for Gazebo and ros_gz_bridge."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def sdf(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")],
    fleet: Annotated[
        Path | None, Argument(metavar="FLEET.yaml", help="The demo's by default.")
    ] = None,
) -> None:
    """Write a fleet's robots and world as SDF, and a ros_gz_bridge configuration."""
    from piphen_ros.nodes.scenario import simulated_fleet
    from piphen_ros.simulation.gazebo_files import write_gazebo_files

    for path in write_gazebo_files(simulated_fleet(fleet, backend="gazebo"), out):
        typer.echo(path)
