"""`piphen status`: what a running fleet is doing, and how it is."""

from pathlib import Path
from typing import Annotated

import typer


def status(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FLEET.yaml", help="Names the robots that should be there."),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Print it once, as when piped.")] = False,
) -> None:
    """Show the robots' states, skills, faults, rates, temperatures and supply, and the task."""
    from rich.console import Console
    from rich.live import Live

    from piphen_ros.cli.dashboard import dashboard, show
    from piphen_ros.nodes.client import Client
    from piphen_ros.nodes.listener import FIRST_HEARING, Listener

    console, expected = Console(), list[str]()
    if file:
        from piphen_ros.fleet.config import Fleet

        expected += Fleet.load(file).robots
    with Client() as client:
        listener = Listener(client, expected)
        if once or not console.is_interactive:
            hearing = listener.survey(FIRST_HEARING)
            show(dashboard(hearing))
            raise typer.Exit(2 if hearing.silent else 0)
        with Live("Listening...", console=console, auto_refresh=False) as live:
            live.refresh()
            hearing = listener.survey(2.0)
            while True:
                live.update(dashboard(hearing), refresh=True)
                hearing = listener.listen(0.5)
