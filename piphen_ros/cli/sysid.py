"""`piphen sysid`: fit the simulator to a real robot."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from piphen_ros.cli.outputs import check_writable
from piphen_ros.scene.errors import PiphenError, UnknownName

_UNITS = {"friction": "N m", "backlash_deg": "degrees", "delay": "s", "depth_noise": "m at 1 m"}
_UNITS["stiffness"] = "N m/rad"


def sysid(
    fleet: Annotated[Path, Argument(metavar="FLEET.yaml", help="The file that gets the result.")],
    robot: Annotated[str, Argument(metavar="ROBOT", help="Which robot was recorded.")],
    recording: Annotated[
        Path | None,
        Argument(metavar="RECORDING", help="Without one, the running robot moves and records."),
    ] = None,
) -> None:
    """Fit friction, backlash, delay and depth noise, and save them for the simulator."""
    from piphen_ros.commissioning.fleet_file import edit_fleet
    from piphen_ros.commissioning.sysid.identify import SIGNALS, changes, gain_advice, identify
    from piphen_ros.fleet.config import Fleet
    from piphen_ros.nodes.tapes import open_tape

    Fleet.load(fleet)
    check_writable(fleet)
    tape = open_tape(recording or _record(fleet, robot))
    if robot not in tape.robots:
        raise UnknownName("recorded robot", robot, tape.robots)
    signals = ((event.time, event.value) for event in tape.events(SIGNALS) if event.source == robot)
    findings = identify(tape.fleet.robot(robot), signals)
    for key, found in findings.items():
        if found.value is None:
            typer.echo(f"{key:13} not determined by this recording: {found.lack}")
        else:
            typer.echo(f"{key:13} {found.value:.3g} ± {found.sigma:.1g} {_UNITS[key]}")
    if advice := gain_advice(tape.fleet.robot(robot), findings["stiffness"]):
        typer.echo(advice)
    if not changes(findings):
        raise PiphenError(f"{fleet} is unchanged; leave out the recording to make one that suits")
    edit_fleet(fleet, changes(findings))
    typer.echo(f"Saved in {fleet}, under simulation.imperfections.")


def _record(path: Path, robot: str) -> Path:
    """Have a running robot record the exercise, on this computer."""
    import time

    from piphen_ros.commissioning.sysid.exercise import check_calibrated, exercise
    from piphen_ros.fleet.config import Fleet
    from piphen_ros.nodes.operating import Console
    from piphen_ros.nodes.recorders import find_recorders, switch
    from piphen_ros.nodes.subject import LiveSubject

    def record(*, on: bool) -> Path:
        ((_, done, text),) = switch(
            console, [robot], on=on, name=time.strftime("sysid-%m%d-%H%M%S")
        )
        if not done:
            raise PiphenError(f"{robot}: {text}")
        return Path(text)

    fleet = Fleet.load(path)
    check_calibrated(fleet, robot)
    with Console() as console:
        subject = LiveSubject(console, fleet, robot, lambda: None)
        find_recorders(console, [robot])
        typer.echo(f"{robot} needs a card on each moving jaw, and 0.7 m of free room all round.")
        typer.confirm("It will not see people. May its arms move?", abort=True)
        typer.echo(f"Recording {record(on=True)}")
        try:
            with subject.armed():
                exercise(subject, fleet, robot, typer.echo)
        finally:
            saved = record(on=False)
    return saved
