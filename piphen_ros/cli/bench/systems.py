"""The benchmarks of speed, the network and faults."""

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
    say,
)

app = typer.Typer()


@app.command()
def latency(seed: Seed = 1000, quick: Quick = False, json: Json = None) -> None:
    """Time a frame on one robot to a command on another, against sending images to the brain."""
    from piphen_ros.bench.latency import bench_latency

    finish(bench_latency(seed, say, quick=quick), json)


@app.command()
def traffic(seed: Seed = 1000, quick: Quick = False, json: Json = None) -> None:
    """Count every byte on a shared link while two robots set the table, through the real nodes."""
    from piphen_ros.bench.traffic import bench_traffic

    finish(bench_traffic(seed, quick=quick), json)


@app.command()
def scale(layouts: Runs = 2, seed: Seed = 1000, quick: Quick = False, json: Json = None) -> None:
    """Measure the brain with up to 32 robots and 500 objects, then set the table with eight."""
    from piphen_ros.bench.scale import bench_scale

    finish(bench_scale(first_seeds(seed, layouts, quick), print_row, print_run, quick=quick), json)


@app.command()
def faults(
    parts: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PART",
            help="loss, partition, kills, stops, malformed or memory. All by default.",
        ),
    ] = None,
    seed: Seed = 1000,
    logs: Annotated[Path | None, Option(metavar="DIR", help="Keep the nodes' output.")] = None,
    quick: Quick = False,
    json: Json = None,
) -> None:
    """Lose packets, cut the link and kill nodes, in network namespaces. `memory` takes 30 min."""
    from piphen_ros.bench.faults import PARTS, bench_faults

    summary = bench_faults(parts or PARTS, seed, quick=quick, logs=logs)
    finish(summary, json)
    raise typer.Exit(0 if summary.passed else 1)


@app.command()
def interfaces(quick: Quick = False, json: Json = None) -> None:
    """Time commands, services and actions, on small and large inputs."""
    from piphen_ros.bench.interfaces import bench_interfaces

    typer.echo("  first    end    CPU   runs  (medians, in ms)")
    finish(summary := bench_interfaces(print, quick=quick), json)
    raise typer.Exit(int(bool(summary.failed)))


@app.command()
def microbrains(quick: Quick = False, json: Json = None) -> None:
    """Time a micro-brain call through each interface, and failover and restart."""
    from piphen_ros.bench.microbrains import bench_microbrains

    finish(bench_microbrains(50 if quick else 1000, typer.echo), json)


@app.command()
def driver(quick: Quick = False, json: Json = None) -> None:
    """Time the servo driver on emulated buses: its rate, recovery and stops, and the SDK's."""
    from piphen_ros.bench.driver import bench_driver

    finish(bench_driver(4 if quick else 30), json)


@app.command()
def footprint(seed: Seed = 1000, quick: Quick = False, json: Json = None) -> None:
    """Measure the processor time and memory of one robot's own nodes at 10 frames a second."""
    from piphen_ros.bench.footprint import bench_footprint

    finish(bench_footprint(10 if quick else 90, seed), json)


@app.command()
def speed(seed: Seed = 1000, quick: Quick = False, json: Json = None) -> None:
    """Time the two-robot demo over ROS and in lock-step, and measure its memory."""
    from piphen_ros.bench.speed import bench_speed

    finish(bench_speed(seed, "tray" if quick else "table", print_run), json)


@app.command()
def control(seed: Seed = 1000, quick: Quick = False, json: Json = None) -> None:
    """Time every control step of one layout, under the HEN and under its teacher."""
    from piphen_ros.bench.control import bench_control

    finish(bench_control(seed, "tray" if quick else "table", print_run), json)


@app.command()
def recording(seed: Seed = 1000, quick: Quick = False, json: Json = None) -> None:
    """Record the two-robot table task, replay it twice and view it. It needs the `view` extra."""
    from piphen_ros.bench.recording import bench_recording

    finish(bench_recording(seed, 10.0 if quick else 300.0), json)
