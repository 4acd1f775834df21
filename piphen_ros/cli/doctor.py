"""`piphen doctor`: what is wrong, and how to mend it."""

from pathlib import Path
from typing import Annotated

import typer

from piphen_ros.scene.errors import PiphenError


def doctor(
    file: Annotated[Path, typer.Argument(metavar="FLEET.yaml")] = Path("fleet.yaml"),
    robot: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="This is its computer. By default its ports tell."),
    ] = None,
) -> None:
    """Check ports, servos, power, calibration, cameras, frames, clocks and peers. It only reads."""
    from piphen_ros.cli.dashboard import chart, show
    from piphen_ros.commissioning.hearing import Level
    from piphen_ros.fleet.config import Fleet
    from piphen_ros.nodes.examination import examine_fleet

    if not file.exists():
        raise PiphenError(f"{file}: no such file; name yours, or make one with `piphen init`")
    fleet = Fleet.load(file)
    for name in robot or ():
        fleet.robot(name)
    findings = examine_fleet(fleet, robot or ())
    show(chart(findings))
    raise typer.Exit(int(any(f.level is Level.FAULT for part in findings.values() for f in part)))
