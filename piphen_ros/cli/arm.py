"""`piphen arm`: give robots leave to move."""

from typing import Annotated

import typer

from piphen_ros.cli.replies import Robots, show


def arm(
    robots: Robots = None,
    *,
    full_speed: Annotated[
        bool, typer.Option("--full-speed", help="Use the fleet file's limits, not the slow ones.")
    ] = False,
    off: Annotated[bool, typer.Option("--off", help="Disarm. The servos keep holding.")] = False,
) -> None:
    """Let robots move, slowly, until they next restart."""
    from piphen_ros.nodes.operating import Console

    with Console() as console:
        found = console.find(robots or (), strays=off)
        show(console.arm(robot, armed=not off, full_speed=full_speed) for robot in found)
