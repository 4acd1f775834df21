"""`piphen train`: make the models that ship, or models of one's own data."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from piphen_ros.cli import distill, model
from piphen_ros.cli.outputs import check_distinct, check_writable
from piphen_ros.training.recipe import Preset, Recipe, Variant

app = typer.Typer(help="Train a model. Repeat a killed command to resume it.", no_args_is_help=True)
app.command("distill")(distill.train)
app.command()(model.federated)

Out = Annotated[Path, Option(metavar="MODEL", help="The file to write.")]
Sizes = Annotated[Preset, Option(help="The sizes that ship, or the paper's.")]
Ablation = Annotated[Variant, Option(help="Leave a part out, as the ablation does.")]
Seed = Annotated[int, Option(metavar="S", min=0, help="Of the data and the first weights.")]
Effort = Annotated[float, Option(metavar="X", min=0.001, max=100, help="Scales data and steps.")]


@app.command()
def pipn(
    out: Out,
    data: Annotated[Path | None, Option(metavar="F", help="Recorded tracks (.npz).")] = None,
    preset: Sizes = "edge",
    variant: Ablation = "full",
    seed: Seed = 0,
    effort: Effort = 1.0,
) -> None:
    """Train the predictor, on simulated table-top scenes or on recorded tracks."""
    check_writable(out)
    recipe = Recipe(preset, variant, seed, effort)
    if data:
        from piphen_ros.pipn.tracks.files import Tracks

        check_distinct(out, data)
        Tracks.load(data)  # Bad input is refused before torch is loaded, which takes seconds.
        from piphen_ros.training.pipn.recorded import train_on_tracks

        train_on_tracks(data, out, recipe)
    else:
        from piphen_ros.training.pipn.simulated import train_on_scenes

        train_on_scenes(out, recipe)
    typer.echo(f"Model: {out}")


@app.command()
def hen(
    out: Out,
    pipn: Annotated[Path | None, Option(metavar="MODEL", help="If not the shipped one.")] = None,
    preset: Sizes = "edge",
    variant: Ablation = "full",
    seed: Seed = 0,
    effort: Effort = 1.0,
) -> None:
    """Train the controller to do as the planning teacher does."""
    check_writable(out)
    if pipn:
        check_distinct(out, pipn)
    from piphen_ros.training.hen.schooling import train_hen

    train_hen(out, Recipe(preset, variant, seed, effort), pipn)
    typer.echo(f"Model: {out}")


@app.command()
def haul(out: Out, preset: Sizes = "edge", seed: Seed = 0, effort: Effort = 1.0) -> None:
    """Train the HEN's policy for a team that carries one load."""
    from piphen_ros.training.hen.hauling import train_haul

    check_writable(out)
    train_haul(out, Recipe(preset, seed=seed, effort=effort))
    typer.echo(f"Model: {out}")


@app.command()
def aicon(
    task: Annotated[
        str, typer.Argument(metavar="TASK", help="search, handover, plate or your own.")
    ],
    out: Out,
    method: Annotated[
        Literal["reinforcement", "demonstrations"],
        Option(help="Learn from the task's rewards, or from its script."),
    ] = "reinforcement",
    seed: Seed = 0,
    effort: Effort = 1.0,
) -> None:
    """Train the policy that chooses which of a task's gradient paths each robot follows."""
    from piphen_ros.aicon.task import load_task

    check_writable(out)
    wanted = load_task(task)
    from piphen_ros.training.aicon.schooling import train_policy

    train_policy(wanted, out, method, seed, effort)
    typer.echo(f"Model: {out}")


@app.command()
def fire(out: Out, seed: Seed = 0, effort: Effort = 1.0) -> None:
    """Train the forecaster of fires that `piphen bench sar` uses."""
    check_writable(out)
    from piphen_ros.training.pipn.fire import train_on_fires

    train_on_fires(out, Recipe(seed=seed, effort=effort))
    typer.echo(f"Model: {out}")
