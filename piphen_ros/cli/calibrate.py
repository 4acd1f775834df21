"""`piphen calibrate`: measure one robot with printed markers."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from piphen_ros.cli.outputs import check_writable

if TYPE_CHECKING:
    from piphen_ros.commissioning.calibration.directions import Nudge
    from piphen_ros.commissioning.calibration.touch import Touch


def calibrate(
    fleet: Annotated[Path | None, Argument(metavar="FLEET.yaml", help="The robot's file.")] = None,
    robot: Annotated[str, Argument(metavar="ROBOT", help="Which of its robots.")] = "",
    sheets: Annotated[
        Path | None, Option("--print", metavar="F.pdf", help="Only write the markers to print.")
    ] = None,
) -> None:
    """Measure a running robot's zeros, camera mount and wheels, save them, and test by touch."""
    if sheets and not fleet:
        from piphen_ros.commissioning.sheets import write_sheets

        if sheets.suffix.lower() != ".pdf":
            raise typer.BadParameter("its name must end in .pdf", param_hint="--print")
        write_sheets(sheets)
        typer.echo(f"Print {sheets} at 100%, and check the ruler on each page.")
    elif fleet and robot and not sheets:
        raise typer.Exit(0 if _measure(fleet, robot) else 1)
    else:
        raise typer.BadParameter("give FLEET.yaml and ROBOT, or else --print F.pdf")


def _measure(path: Path, name: str) -> bool:
    from piphen_ros.fleet.config import Fleet

    (fleet := Fleet.load(path)).robot(name)
    from piphen_ros.commissioning.calibration import procedure
    from piphen_ros.commissioning.calibration.touch import LIMIT
    from piphen_ros.nodes.operating import Console
    from piphen_ros.nodes.subject import LiveSubject

    def have_restarted() -> None:
        typer.echo(f"Saved in {path}. Stop `piphen up`, and start it again with that file.")
        typer.confirm(f"Has {name} been restarted, and may it move?", abort=True)

    procedure.check_calibrable(fleet, name)
    check_writable(path)
    with Console() as console:
        subject = LiveSubject(console, fleet, name, have_restarted)
        typer.echo(
            f"{name} needs a card on each moving jaw, the target on the edge of a bare table in "
            "front of it, and free room all round. It will not see people. Ctrl-C stops it."
        )
        typer.confirm("May it move?", abort=True)
        with subject.armed():
            touches = procedure.calibrate(path, name, subject, _Terminal())
    miss = max(touch.miss for touch in touches)
    if miss < LIMIT:
        typer.echo(f"Passed: the worst touch missed by {1000 * miss:.0f} mm. Take the cards off.")
    else:
        remedy = "tighten whatever is loose, and calibrate again"
        typer.echo(
            f"Failed: a touch missed by {1000 * miss:.0f} mm of {1000 * LIMIT:.0f}; {remedy}."
        )
    return miss < LIMIT


class _Terminal:
    """The owner, at the keyboard."""

    def tell(self, news: str) -> None:
        typer.echo(news)

    def watch(self, nudge: Nudge) -> None:
        typer.prompt(f"Watch {nudge.part}, and press Enter", "", show_default=False)

    def confirm(self, nudge: Nudge) -> bool:
        return typer.confirm(nudge.question, default=None)

    def witness(self, touch: Touch) -> None:
        where = f"the black square's near {touch.corner} corner"
        typer.echo(f"The {touch.arm} finger is {1000 * touch.miss:.0f} mm from {where}")
