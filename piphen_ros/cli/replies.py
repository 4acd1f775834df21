"""What the verbs that address robots share."""

from collections.abc import Iterable
from typing import Annotated

import typer

Robot = Annotated[str, typer.Argument(metavar="ROBOT", help="Its name in the fleet file.")]
Robots = Annotated[
    list[str] | None, typer.Argument(metavar="ROBOT", help="By default, all that are found.")
]
Side = Annotated[str, typer.Option("--arm", metavar="SIDE", help="Only this arm: left or right.")]


def show(replies: Iterable[tuple[str, bool, str]]) -> None:
    """Print each robot's answer as it comes, and exit with 1 if any failed."""
    status = 0
    for robot, success, message in replies:
        typer.echo(f"{robot}: {message}" if success else f"{robot} failed: {message}")
        status |= not success
    raise typer.Exit(status)
