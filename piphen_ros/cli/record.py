"""`piphen record`: have each robot write its inputs and outputs to its own disk."""

import math
import time
from contextlib import suppress
from typing import Annotated

import typer
from typer import Argument, Option


def record(
    name: Annotated[
        str, Argument(metavar="NAME", help="For the files; the date and time if left out.")
    ] = "",
    robot: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this robot. Can be repeated.")
    ] = None,
    seconds: Annotated[
        float | None, Option(metavar="S", min=0, help="End after this long.")
    ] = None,
    stop: Annotated[bool, Option("--stop", help="End recordings that were left running.")] = False,
) -> None:
    """Record on every robot, as MCAP, until Ctrl-C. No image crosses the network."""
    from piphen_ros.nodes.client import Client
    from piphen_ros.nodes.recorders import find_recorders, switch

    with Client() as client:
        robots = find_recorders(client, robot or ())
        running, failed = list(robots) if stop else [], False
        try:
            with suppress(KeyboardInterrupt):
                name = name or time.strftime("%Y%m%d-%H%M%S")
                for who, done, text in switch(client, () if stop else robots, on=True, name=name):
                    typer.echo(
                        f"{who}: recording {text}" if done else f"{who}: {text}", err=not done
                    )
                    if not done:
                        raise typer.Exit(2)
                    running.append(who)
                if not stop:
                    client.wait(lambda: False, math.inf if seconds is None else seconds)
        finally:
            for who, done, text in switch(client, running, on=False):
                typer.echo(f"{who}: saved {text}" if done else f"{who}: {text}", err=not done)
                failed |= not done
    raise typer.Exit(int(failed))
