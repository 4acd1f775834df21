"""`piphen up`: start a fleet, or this machine's part of it."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer


def up(
    file: Annotated[Path, typer.Argument(metavar="FLEET.yaml", help="The fleet file.")],
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A robot, a host, brain, microbrains or sim. Can be repeated."
        ),
    ] = None,
) -> None:
    """Start a fleet, or this machine's part of it, and run until Ctrl-C."""
    from piphen_ros.fleet.config import Fleet
    from piphen_ros.fleet.processes import processes
    from piphen_ros.nodes.camera_driver import with_cameras
    from piphen_ros.nodes.supervisor import keep_running, started

    fleet = Fleet.load(file)
    wanted = [p for name in dict.fromkeys(only or [""]) for p in processes(fleet, file, name)]
    with started(fleet, with_cameras(fleet, wanted)) as children:
        for child in children:
            process = child.process
            typer.echo(f"started {process.name} (pid {child.pid}): {process.executable}")
        keep_running(children, partial(typer.echo, err=True))
