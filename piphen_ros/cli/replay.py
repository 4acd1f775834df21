"""`piphen replay`: run recordings through cerebellum and brain again."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

_Part = Annotated[str, Option(metavar="NAME", help="Replaces every robot's.")]


def replay(
    recordings: Annotated[list[Path], Argument(metavar="FILE.mcap", help="One for each robot.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new .mcap for the graphs and predictions.")
    ] = None,
    fleet: Annotated[
        Path | None, Option(metavar="FILE", help="A fleet file in place of the recorded one.")
    ] = None,
    detector: _Part = "",
    predictor: _Part = "",
    controller: _Part = "",
    images: Annotated[
        bool, Option(help="Perceive again, or else use the recorded sightings.")
    ] = True,
    replan: Annotated[bool, Option("--replan", help="Let the brain plan the task again.")] = False,
) -> None:
    """Replay recordings with any part swapped, and say what changes. No robot can move."""
    from threadpoolctl import threadpool_limits

    from piphen_ros.fleet.config import Fleet
    from piphen_ros.nodes.tapes import open_tape
    from piphen_ros.nodes.taping import OUTPUTS, taping
    from piphen_ros.recording import replay as replaying
    from piphen_ros.scene.errors import PiphenError

    if detector and not images:
        raise PiphenError("a detector needs the images; drop --no-images")
    tapes = [open_tape(path) for path in recordings]
    parts = {"detector": detector, "predictor": predictor, "controller": controller}
    chosen = {part: name for part, name in parts.items() if name}
    settings = replaying.swapped(tapes, Fleet.load(fleet) if fleet else None, chosen)
    for key in () if fleet else tapes[0].left_out:
        typer.echo(f"left out the recording's {key}; to use it, give --fleet", err=True)
    for line in replaying.changes(tapes, settings):
        typer.echo(line)
    robots = [name for tape in tapes for name in tape.robots]
    output = taping(out, settings, robots, "replay", OUTPUTS) if out else nullcontext()
    with output as tap, threadpool_limits(1):
        comparison = replaying.replay(tapes, settings, tap, images=images, replan=replan)
    frames = f" and {comparison.frames.total()} frames" if images else ""
    typer.echo(f"replayed {comparison.seconds:.1f} s{frames} of {', '.join(robots)}")
    for line in comparison.lines():
        typer.echo(line)
