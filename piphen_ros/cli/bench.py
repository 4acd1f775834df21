"""`piphen bench`: reproduce the figures in the docs."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from piphen_ros.cli.outputs import check_writable

if TYPE_CHECKING:
    from pydantic import BaseModel

    from piphen_ros.simulation.report import Report

app = typer.Typer(help="Reproduce a figure in the docs.", no_args_is_help=True)

Quick = Annotated[bool, Option("--quick", help="A small sample, to see that it runs.")]
Json = Annotated[Path | None, Option(metavar="F", help="Also write the results as JSON.")]


@app.command()
def table(
    robots: Annotated[int, Option(metavar="N")] = 2,
    layouts: Annotated[int, Option(metavar="N", min=1)] = 20,
    seed: Annotated[int, Option(metavar="S", min=0, help="Of the first layout.")] = 1000,
    misplaced: Annotated[bool, Option("--misplaced", help="Start 10 cm and 10° off.")] = False,
    quick: Quick = False,
    json: Json = None,
) -> None:
    """Set the table in many random layouts, in lock-step. An interrupted run resumes."""
    from piphen_ros.bench.table import bench_table

    check_writable(json)
    seeds = range(seed, seed + (min(layouts, 2) if quick else layouts))
    _finish(bench_table(seeds, robots, _print_run, misplaced=misplaced), json)


@app.command()
def speed(
    seed: Annotated[int, Option(metavar="S", min=0)] = 1000, quick: Quick = False, json: Json = None
) -> None:
    """Time the two-robot demo over ROS and in lock-step, and measure its memory."""
    from piphen_ros.bench.speed import bench_speed

    check_writable(json)
    _finish(bench_speed(seed, "tray" if quick else "table", _print_run), json)


@app.command()
def perception(
    data: Annotated[Path, Option(metavar="DIR", help="Holds mosd, posecnn_demo and apc_shelf.")],
    quick: Quick = False,
    json: Json = None,
) -> None:
    """Score and time perception on real frames, beside Open3D's usual recipe."""
    from piphen_ros.bench.perception import bench_perception

    check_writable(json)
    _finish(bench_perception(data, range(1000, 1001 if quick else 1005), 1 if quick else 5), json)


def _print_run(run: Report) -> None:
    typer.echo(
        f"seed {run.seed}: {run.subtasks_done} of {run.subtasks} in {run.sim_seconds:.0f} s, "
        f"error {run.position_error_cm or 0:.2f} cm, balance {run.balance:.2f}, "
        f"{run.collisions} contacts, {run.speed:.1f}x real time",
        err=True,
    )


def _finish(summary: BaseModel, json: Path | None) -> None:
    figures = summary.model_dump(exclude={"version", "runs"})
    for name, value in figures.items():
        typer.echo(f"{name:<{max(map(len, figures))}}  {_text(value)}")
    if json:
        json.write_text(summary.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_text(item)}" for key, item in value.items())
    if isinstance(value, tuple):
        return " to ".join(map(_text, value))
    return f"{value:.3g}" if isinstance(value, float) else str(value)
