"""The benchmarks of whole tasks on simulated robots."""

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
    say,
)

app = typer.Typer()


@app.command()
def table(
    robots: Annotated[int, Option(metavar="N")] = 2,
    layouts: Runs = 20,
    seed: Seed = 1000,
    misplaced: Annotated[bool, Option("--misplaced", help="Start 10 cm and 10° off.")] = False,
    backend: Annotated[str, Option(metavar="B", help="mujoco or emulated-servos.")] = "mujoco",
    quick: Quick = False,
    json: Json = None,
) -> None:
    """Set the table in many random layouts, in lock-step. An interrupted run resumes."""
    from piphen_ros.bench.table import bench_table

    seeds = first_seeds(seed, layouts, quick)
    finish(bench_table(seeds, robots, print_run, misplaced=misplaced, backend=backend), json)


@app.command()
def mixed(layouts: Runs = 10, seed: Seed = 1000, quick: Quick = False, json: Json = None) -> None:
    """Set the table with one RGB-D robot and one with two wheels and a colour camera only."""
    from piphen_ros.bench.mixed import bench_mixed

    finish(bench_mixed(first_seeds(seed, layouts, quick), print_run), json)


@app.command()
def gazebo(layouts: Runs = 5, seed: Seed = 1000, quick: Quick = False, json: Json = None) -> None:
    """Set the table in Gazebo, through the real nodes. An interrupted run resumes."""
    from piphen_ros.bench.gazebo import bench_gazebo

    finish(bench_gazebo(first_seeds(seed, layouts, quick), print_run), json)


@app.command()
def calibration(
    layouts: Runs = 10, seed: Seed = 1000, quick: Quick = False, json: Json = None
) -> None:
    """Calibrate robots with planted errors, and then set the table. An interrupted run resumes."""
    from piphen_ros.bench.calibration import bench_calibration

    finish(bench_calibration(first_seeds(seed, layouts, quick), print_run), json)


@app.command()
def sysid(robots: Runs = 10, seed: Seed = 1000, quick: Quick = False, json: Json = None) -> None:
    """Recover planted friction, backlash, delay and depth noise from recordings."""
    from piphen_ros.bench.sysid import bench_sysid

    finish(bench_sysid(first_seeds(seed, robots, quick), print_row), json)


@app.command()
def push(runs: Runs = 20, seed: Seed = 1000, quick: Quick = False, json: Json = None) -> None:
    """Send blocks of unknown friction sliding into a target, in lock-step."""
    from piphen_ros.bench.blocks import bench_push

    finish(bench_push(first_seeds(seed, runs, quick), print_run), json)


@app.command()
def stack(runs: Runs = 20, seed: Seed = 1000, quick: Quick = False, json: Json = None) -> None:
    """Place blocks at the edge of stability, in lock-step."""
    from piphen_ros.bench.blocks import bench_stack

    finish(bench_stack(first_seeds(seed, runs, quick), print_run), json)


@app.command()
def intrusions(
    runs: Runs = 50,
    seed: Seed = 1000,
    color_only: Annotated[bool, Option("--color-only", help="A robot without depth.")] = False,
    quick: Quick = False,
    json: Json = None,
) -> None:
    """Put a leg or a hand in a working robot's way, through the servo emulator."""
    from piphen_ros.bench.intrusions import bench_intrusions

    finish(bench_intrusions(first_seeds(seed, runs, quick), print_row, depth=not color_only), json)


@app.command()
def teamwork(
    tasks: Annotated[
        list[str] | None,
        Option(
            "--task",
            metavar="T",
            help="A demo, such as handover; all by default.",
        ),
    ] = None,
    robots: Annotated[int | None, Option(metavar="N", help="Each demo's own by default.")] = None,
    layouts: Runs = 10,
    seed: Seed = 1000,
    quick: Quick = False,
    json: Json = None,
) -> None:
    """Run the demos of teamwork in many layouts, in lock-step. An interrupted run resumes."""
    from piphen_ros.bench.teamwork import bench_teamwork
    from piphen_ros.simulation.demos.catalogue import DEMOS

    seeds, show = first_seeds(seed, layouts, quick), say
    finish(bench_teamwork(tasks or list(DEMOS), seeds, robots, show), json)
