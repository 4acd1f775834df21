"""`piphen stop`: the emergency stop."""

from pathlib import Path

import typer

SETTINGS = {
    "options_metavar": "[FLEET.yaml]...",
    # Nothing that is wrong with the arguments may prevent the stop, nor checking them delay it.
    "context_settings": {"allow_extra_args": True, "ignore_unknown_options": True},
}


def stop(context: typer.Context) -> None:
    """Stop every robot in reach, and list those that confirm. On a robot it needs no network.

    The robots of FLEET.yaml must confirm. Others are stopped as well.
    """
    from piphen_ros.nodes.stopping import stop_all

    files = list(map(Path, context.args))
    roll = stop_all(files, lambda robot: typer.echo(f"{robot}: stopped"))
    for robot in roll.missing:
        typer.echo(f"{robot}: DID NOT CONFIRM; press its stop button, or switch its servos off")
    if not roll.confirmed and not roll.missing:
        typer.echo("NO ROBOT CONFIRMED; run this on each robot, or switch its servos off")
    elif not files:
        typer.echo("A robot out of reach is not listed; name FLEET.yaml to check for all", err=True)
    if roll.trouble:
        typer.echo(f"There may be other robots: {roll.trouble}", err=True)
    raise typer.Exit(0 if roll.confirmed and not roll.missing and not roll.trouble else 1)
