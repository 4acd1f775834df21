"""`piphen jog`: move one joint, or the base, a little."""

from typing import Annotated

import typer

from piphen_ros.cli.replies import Robot, show


def jog(
    robot: Robot,
    part: Annotated[
        str,
        typer.Argument(
            metavar="PART",
            help="A joint, such as elbow_flex; or forward, left or turn. Without it, list angles.",
        ),
    ] = "",
    by: Annotated[
        float | None, typer.Option(help="How far: degrees, or centimetres forward or left.")
    ] = None,
    to: Annotated[float | None, typer.Option(help="The joint's new angle in degrees.")] = None,
) -> None:
    """Slowly move a joint or the base. Watch it: it ignores people, and the base cannot feel."""
    import math

    from piphen_ros.control.skills.jog import jogging
    from piphen_ros.nodes.operating import Console

    if (by is not None) + (to is not None) != bool(part):
        raise typer.BadParameter("give a PART with either --by or --to, such as: turn --by -10")
    with Console() as console:
        found, angles = console.find([robot]), console.angles(robot)
        if part:
            amount = by or to or 0.0
            show(console.each(found, jogging(part, amount, angles, relative=to is None)))
        for name, angle in angles.items():
            typer.echo(f"{name:26}{math.degrees(angle):7.1f}")
