"""The benchmarks in worlds that come from other papers."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from piphen_ros.cli.bench.figures import Json, Quick, Seed, save, say, writable

if TYPE_CHECKING:
    from piphen_ros.bench.household import HouseholdSummary
    from piphen_ros.bench.sar import SarSummary

app = typer.Typer()

Seeds = Annotated[int, Option(metavar="N", min=1, max=1000, help="For each scene or task.")]
Plot = Annotated[
    Path | None, Option(metavar="F", callback=writable, help="Also plot them, as PNG.")
]


@app.command()
def sar(
    seeds: Seeds = 5,
    seed: Seed = 1000,
    model: Annotated[Path | None, Option(metavar="F", help="From `piphen train fire`.")] = None,
    quick: Quick = False,
    json: Json = None,
    plot: Plot = None,
) -> None:
    """Put out fires and rescue persons with 2 to 5 agents. An interrupted run resumes."""
    from piphen_ros.bench.sar import bench_sar
    from piphen_ros.pipn.fire import SHIPPED

    summary = bench_sar(range(seed, seed + seeds), say, quick=quick, model=model or SHIPPED)
    _finish(summary, json, plot)


@app.command()
def household(
    seeds: Seeds = 5, seed: Seed = 1000, quick: Quick = False, json: Json = None, plot: Plot = None
) -> None:
    """Follow 44 instructions in a small household of our own. These are not MAP-THOR scores."""
    from piphen_ros.bench.household import bench_household

    _finish(bench_household(range(seed, seed + seeds), say, quick=quick), json, plot)


@app.command()
def transport(
    seeds: Annotated[int, Option(metavar="N", min=1, max=1000, help="For each team size.")] = 16,
    seed: Seed = 1000,
    model: Annotated[Path | None, Option(metavar="F", help="From `piphen train haul`.")] = None,
    keep: Annotated[
        Path | None,
        Option(metavar="DIR", file_okay=False, help="Keep the learners here, and reuse them."),
    ] = None,
    learners: Annotated[bool, Option(help="Train TD3, SAC and MAPPO too.")] = True,
    quick: Quick = False,
    json: Json = None,
    plot: Plot = None,
    picture: Annotated[
        Path | None, Option(metavar="F", callback=writable, help="Draw an episode, as PNG.")
    ] = None,
) -> None:
    """Carry a long load through a passage with 2 to 8 robots. An interrupted run resumes."""
    from piphen_ros.bench.transport import pictures
    from piphen_ros.bench.transport.comparison import bench_transport
    from piphen_ros.control.hen.haul import SHIPPED

    model, errands = model or SHIPPED, range(seed, seed + seeds)
    summary = bench_transport(errands, say, model=model, keep=keep, learners=learners, quick=quick)
    typer.echo(summary)
    save(summary, json)
    if plot:
        pictures.plot(summary, plot)
    if picture:
        pictures.picture(6, seed, model, picture)


def _finish(summary: SarSummary | HouseholdSummary, json: Path | None, plot: Path | None) -> None:
    typer.echo(summary)
    save(summary, json)
    if plot:
        summary.plot(plot)
