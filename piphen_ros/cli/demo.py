"""`piphen demo`: start a simulated fleet, run a task and score it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from piphen_ros.cli.outputs import check_writable
from piphen_ros.cli.task import understand

if TYPE_CHECKING:
    from piphen_ros.brain.progress import Progress, TaskResult
    from piphen_ros.fleet.config import Fleet
    from piphen_ros.nodes.client import Client
    from piphen_ros.planning.task import Task
    from piphen_ros.simulation.report import Report

_TASKS = (
    "table, tray, push, stack, search, handover, kitchen, assembly, pressure-plate, "
    "a file or a sentence."
)
_BACKENDS = "mujoco (the default), emulated-servos or gazebo."


def demo(
    task: Annotated[str, Option(metavar="T", help=_TASKS)] = "table",
    robots: Annotated[int | None, Option(metavar="N", help="How many; 2 by default.")] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Picks the layout and the noise.")] = None,
    backend: Annotated[str | None, Option(metavar="B", help=_BACKENDS)] = None,
    fleet: Annotated[Path | None, Option(metavar="F", help="Simulate this fleet file.")] = None,
    lockstep: Annotated[bool, Option("--lockstep", help="No ROS: one process, flat out.")] = False,
    report: Annotated[Path | None, Option(metavar="F", help="Write the scorecard as JSON.")] = None,
    video: Annotated[Path | None, Option(metavar="F", help="Record an .mp4, .mkv or .mov.")] = None,
    picture: Annotated[Path, Option(metavar="F", help="The final PNG.")] = Path("piphen-table.png"),
    view: Annotated[bool, Option("--view", help="Watch in a window.")] = False,
) -> None:
    """Start a simulated fleet, run a task, and exit 0 if it is complete."""
    from rich.console import Console

    from piphen_ros.cli.progress import live_progress
    from piphen_ros.cli.scorecard import print_picture, print_scorecard
    from piphen_ros.nodes.instructed import scenario_for
    from piphen_ros.nodes.scenario import check_scorable

    goals, team = scenario_for(task, fleet, robots, seed, backend)
    check_scorable(team, lockstep=lockstep)
    if goals:
        goals.check(team.room, task)
        for name in goals.robots:
            team.robot(name)
    outputs = {"Report": report, "Video": video, "Picture": picture}
    check_writable(*outputs.values())

    run = _in_lockstep if lockstep else _over_ros
    how = "in lock-step" if lockstep else "over ROS 2"
    with live_progress(f"Starting {', '.join(team.robots)} {how} (slow the first time)") as show:
        score = run(team, goals or task, show, video, picture, view)
    if report:
        report.write_text(score.model_dump_json(indent=2) + "\n", encoding="utf-8")
    console = Console()
    print_picture(console, picture)
    print_scorecard(console, score)
    for name, output in outputs.items():
        if output:
            typer.echo(f"{name}: {output}")
    raise typer.Exit(0 if score.success else 1)


def _over_ros(
    fleet: Fleet,
    task: Task | str,
    show: Callable[[Progress], None],
    video: Path | None,
    picture: Path,
    view: bool,
) -> Report:
    from piphen_ros.nodes.demo import run_over_ros

    def decide(client: Client) -> Task:
        return understand(task, client.setting, client.run) if isinstance(task, str) else task

    return run_over_ros(fleet, decide, show, video=video, picture=picture, view=view).report


def _in_lockstep(
    fleet: Fleet,
    task: Task | str,
    show: Callable[[Progress], None],
    video: Path | None,
    picture: Path,
    view: bool,
) -> Report:
    from threadpoolctl import threadpool_limits

    from piphen_ros.planning.instructions.setting import Setting
    from piphen_ros.simulation.lockstep import Lockstep

    def tell(show: Callable[[Progress], None]) -> None:
        if progress := runner.brain.progress:
            show(progress)

    def setting() -> Setting:
        return Setting.of(fleet, runner.brain.team.world.objects, looked=runner.brain.looked)

    def run(task: Task, show: Callable[[Progress], None]) -> TaskResult:
        return runner.wait(runner.begin(task), partial(tell, show))

    with threadpool_limits(1), Lockstep(fleet, video, view=view) as runner:
        task = understand(task, setting, run) if isinstance(task, str) else task
        score = runner.run(task, partial(tell, show))
        runner.stage.spectator.picture(picture)
    return score
