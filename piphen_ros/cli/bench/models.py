"""The benchmarks of perception and the learned models."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from piphen_ros.cli.bench.figures import (
    Json,
    Quick,
    Runs,
    Seed,
    finish,
    first_seeds,
    print_row,
    print_run,
)
from piphen_ros.cli.distill import Effort, Generator, Judge, Vlm
from piphen_ros.training.recipe import DEFAULT_VLM

app = typer.Typer()


@app.command()
def perception(
    data: Annotated[Path, Option(metavar="DIR", help="Holds mosd, posecnn_demo and apc_shelf.")],
    quick: Quick = False,
    json: Json = None,
) -> None:
    """Score and time perception on real frames, beside Open3D's usual recipe."""
    from piphen_ros.bench.perception import bench_perception

    finish(bench_perception(data, range(1000, 1001 if quick else 1005), 1 if quick else 5), json)


@app.command()
def color(
    data: Annotated[Path, Option(metavar="DIR", help="Holds mosd.")], json: Json = None
) -> None:
    """Score colour-only perception on real frames."""
    from piphen_ros.bench.color_frames import bench_color_frames

    finish(bench_color_frames(data / "mosd"), json)


@app.command()
def toss(
    data: Annotated[Path, Option(metavar="F", help="The cube tosses (.npz).")],
    quick: Quick = False,
    json: Json = None,
) -> None:
    """Predict real tosses that were left out of training, beside tuned MuJoCo and the prior."""
    from piphen_ros.bench.toss import bench_toss

    finish(bench_toss(data, quick=quick), json)


@app.command()
def prediction(
    model: Annotated[Path | None, Option(metavar="M", help="If not the shipped PIPN.")] = None,
    quick: Quick = False,
    json: Json = None,
) -> None:
    """Score PIPN's forecasts and intervals on unseen simulated scenes, and time its step."""
    from piphen_ros.bench.prediction import bench_prediction

    finish(bench_prediction(model, quick=quick), json)


@app.command()
def ablation(
    runs: Runs = 20,
    seed: Seed = 1000,
    shipped: Annotated[bool, Option("--shipped", help="Only rows that need no training.")] = False,
    quick: Quick = False,
    json: Json = None,
) -> None:
    """Leave out parts of the system, retrain it, and run each variant on a three-object task."""
    from piphen_ros.bench.ablation import bench_ablation, bench_shipped

    bench = bench_shipped if shipped else partial(bench_ablation, quick=quick)
    finish(bench(first_seeds(seed, runs, quick), print_run), json)


@app.command()
def factorization(
    tasks: Annotated[
        list[str] | None, typer.Argument(metavar="[TASK]...", help="All installed ones by default.")
    ] = None,
    keep: Annotated[
        Path | None,
        Option(metavar="DIR", file_okay=False, help="Keep the policies here, and reuse them."),
    ] = None,
    mappo: Annotated[bool, Option(help="Train MAPPO too, which takes most of the time.")] = True,
    timing: Annotated[bool, Option("--timing", help="Only time a tick.")] = False,
    quick: Quick = False,
    json: Json = None,
) -> None:
    """Compare steered graphs with plain descent, a script and MAPPO. An interrupted run resumes."""
    from piphen_ros.bench.factorization import bench_factorization
    from piphen_ros.scene.plugins import installed

    names = [] if timing else tasks or installed("aicon_task")
    summary = bench_factorization(names, print_row, keep=keep, end_to_end=mappo, quick=quick)
    finish(summary, json)


@app.command()
def instructions(quick: Quick = False, json: Json = None) -> None:
    """Read held-out phrasings offline, beside the configured language model if there is one."""
    from piphen_ros.bench.instructions import bench_instructions
    from piphen_ros.language.chat import LanguageModel

    finish(bench_instructions(LanguageModel.configured(), print_row, quick=quick), json)


@app.command()
def distill(
    run: Annotated[Path | None, Option(metavar="DIR", help="Score this, not a new run.")] = None,
    part: Annotated[
        list[str] | None,
        Option(metavar="P", help="Only this part, such as purifier, controller or vision."),
    ] = None,
    generator: Generator = "",
    judge: Judge = "",
    vlm: Vlm = DEFAULT_VLM,
    effort: Effort = 1.0,
    quick: Quick = False,
    json: Json = None,
) -> None:
    """Score the purifier, and the models that `train distill` tunes. An interrupted run resumes."""
    from piphen_ros.bench.distill import PARTS, bench_distill
    from piphen_ros.training.distill.pipeline import Models

    models = Models.named(generator, judge, vlm)
    finish(bench_distill(models, run, part or PARTS, effort=effort, quick=quick), json)


@app.command()
def federated(trials: Runs = 3, seed: Seed = 1000, quick: Quick = False, json: Json = None) -> None:
    """Have four robots that see different things teach one PIPN, over ROS. It resumes."""
    from piphen_ros.bench.federated import bench_federated

    seeds = range(seed, seed + (1 if quick else trials))
    finish(bench_federated(seeds, typer.echo, quick=quick), json)
