"""`piphen train federated` and `piphen model`: teach a fleet, and choose what its robots run."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from piphen_ros.cli.outputs import check_distinct, check_writable
from piphen_ros.scene.errors import PiphenError

if TYPE_CHECKING:
    from piphen_ros.nodes.federation import Federation
    from piphen_ros.training.federated.rounds import Round

app = typer.Typer(help="See, replace or roll back the PIPN that robots run.", no_args_is_help=True)

File = Annotated[Path, Argument(metavar="FLEET.yaml", help="The file that the robots run.")]
Robots = Annotated[
    list[str] | None, Option("--robot", metavar="NAME", help="Only this robot. Can be repeated.")
]
Patience = Annotated[
    int, Option(metavar="SECONDS", min=1, help="Leave out a robot whose work takes longer.")
]


def federated(
    file: File,
    out: Annotated[Path | None, Option(metavar="MODEL", help="Also keep the model here.")] = None,
    start: Annotated[
        Path | None, Option(metavar="MODEL", help="Tune this in place of the fleet file's.")
    ] = None,
    rounds: Annotated[int, Option(metavar="N", min=1, max=50, help="Of teaching.")] = 2,
    robots: Robots = None,
    patience: Patience = 600,
) -> None:
    """Have running robots teach one another from their recordings, which stay where they are."""
    from tempfile import TemporaryDirectory

    from piphen_ros.training.federated.rounds import Plan

    check_writable(out)
    if out:
        check_distinct(out, *filter(None, (file, start)))
    with _connect(file, robots) as federation, TemporaryDirectory(prefix="piphen-") as folder:
        typer.echo(f"Training on {', '.join(federation.learners)}", err=True)
        model = federation.train(Plan(rounds, patience=patience), _show_round, start)
        model.weights.save(path := out or Path(folder, "model"))
        _show_verdicts(path, federation.offer(path, patience))


@app.command()
def show(file: File, robots: Robots = None) -> None:
    """Name the model that each robot is running, by the start of its SHA-256."""
    with _connect(file, robots) as federation:
        heard = federation.running()
        for name in federation.learners:
            digest, trouble = heard.get(name, ("unknown", "its cerebellum is not heard"))
            typer.echo(f"{name}: {digest:.12}" + (f"; {trouble}" if trouble else ""))
    raise typer.Exit(0 if federation.learners.keys() <= heard.keys() else 2)


@app.command()
def offer(
    file: File,
    model: Annotated[Path, Argument(metavar="MODEL", help="A tuned PIPN.")],
    robots: Robots = None,
    patience: Patience = 600,
) -> None:
    """Have each robot run a model, if it is better on recordings that the robot has held out."""
    with _connect(file, robots) as federation:
        _show_verdicts(model, federation.offer(model, patience))


@app.command()
def rollback(file: File, robots: Robots = None) -> None:
    """Take each robot back to the model that it ran before."""
    failed = False
    with _connect(file, robots) as federation:
        if not robots and len(federation.learners) > 1:
            federation.require_alike()
        for name in federation.learners:
            try:
                typer.echo(f"{name}: back to {federation.roll_back(name):.12}")
            except PiphenError as error:
                typer.echo(f"{name}: {error}", err=True)
                failed = True
    raise typer.Exit(int(failed))


def _connect(file: Path, robots: list[str] | None) -> "Federation":
    from piphen_ros.fleet.config import Fleet
    from piphen_ros.nodes.federation import Federation

    return Federation(Fleet.load(file), robots or ())


def _show_round(outcome: "Round") -> None:
    sent, received = (sum(each.values()) / 1000 for each in (outcome.sent, outcome.received))
    teachers = ", ".join(outcome.teachers) or "nobody"
    typer.echo(f"Round taught by {teachers}: {sent:.0f} kB sent, {received:.0f} kB received")
    for name, reason in outcome.left_out.items():
        typer.echo(f"  {name} was left out: {reason}")


def _show_verdicts(model: Path, refusals: Mapping[str, str]) -> None:
    """Exit with 1 if no robot has adopted it."""
    from piphen_ros.cerebellum.shelf import sha256

    for name, refusal in refusals.items():
        verdict = f"not adopted: {refusal}" if refusal else f"adopted {sha256(model):.12}"
        typer.echo(f"{name}: {verdict}")
    raise typer.Exit(int(all(refusals.values())))
