"""`piphen perceive`: run perception on recorded frames."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from piphen_ros.cli.sources import Color, Depth, DetectorName, Info, Objects
from piphen_ros.scene.errors import PiphenError


def perceive(
    source: Annotated[
        Path, Argument(metavar="IN", help="A frame folder, a rosbag2 or a recording.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="For masks, overlays and JSON.")],
    detector: DetectorName = "geometric",
    model: Annotated[str, Option(metavar="M", help="The image model: a hub id or a folder.")] = "",
    names: Annotated[bool, Option(help="Run the image model, for names and appearance.")] = True,
    objects: Objects = None,
    color: Color = None,
    depth: Depth = None,
    info: Info = None,
) -> None:
    """Find the objects in each frame, and write a mask, an overlay and a graph for it."""
    from threadpoolctl import threadpool_limits

    from piphen_ros.fleet.config import MASKS_DETECTOR, Naming
    from piphen_ros.perception.inputs.frames import read_frames
    from piphen_ros.perception.offline import perceive_frames
    from piphen_ros.perception.recognition import make_namer
    from piphen_ros.scene import plugins

    if detector == MASKS_DETECTOR:
        raise PiphenError(
            "`masks` reads a robot's topic; for recordings, install a detector plugin"
        )
    frames = read_frames(source, color=color, depth=depth, info=info)
    finder, namer = plugins.create("detector", detector), None
    try:
        namer = make_namer(Naming(enabled=names, model=model, objects=objects))
    except PiphenError as error:
        if model:
            raise
        typer.echo(f"{error}; names come from shapes alone", err=True)
    with threadpool_limits(1):
        for name, found, milliseconds in perceive_frames(frames, out, finder, namer):
            typer.echo(f"{name} ({milliseconds:.1f} ms): {found}")
