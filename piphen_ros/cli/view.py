"""`piphen view`: a running fleet or a recording in 3-D."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from piphen_ros.cli.outputs import check_writable
from piphen_ros.scene.errors import PiphenError


def view(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE", help="A running fleet's FLEET.yaml, or .mcap recordings."),
    ],
    save: Annotated[
        Path | None, Option(metavar="FILE.rrd", help="Write this file, and open no window.")
    ] = None,
    predictions: Annotated[
        bool, Option("--predictions", help="Live, also fetch these: 1.5 kB an object a frame.")
    ] = False,
    images: Annotated[
        bool, Option("--images", help="Also the cameras. Live, they then cross the network.")
    ] = False,
    seconds: Annotated[
        float | None, Option(metavar="S", min=0, help="Live, end after this long.")
    ] = None,
) -> None:
    """Show robots, graphs, predictions, uncertainty and plan in Rerun."""
    from piphen_ros.fleet.config import Fleet
    from piphen_ros.nodes.tapes import open_tape
    from piphen_ros.nodes.watching import watch
    from piphen_ros.recording.tape import merged
    from piphen_ros.recording.viewer import LIGHT, Viewer
    from piphen_ros.scene.forecast import Outlook
    from piphen_ros.scene.graph import BRAIN
    from piphen_ros.scene.signals import Frame

    if save and save.suffix != ".rrd":
        raise PiphenError(f"{save}: give --save a name that ends in .rrd")
    check_writable(save)
    kinds = LIGHT | ({Frame} if images else set())
    if len(files) == 1 and files[0].suffix != ".mcap":
        fleet, kinds = Fleet.load(files[0]), kinds | ({Outlook} if predictions else set())
        with Viewer(fleet, save, [*fleet.robots] * images) as viewer, suppress(KeyboardInterrupt):
            watch(fleet, kinds, viewer.show, math.inf if seconds is None else seconds)
    else:
        tapes = [open_tape(path) for path in files]
        events = merged(tapes, kinds | {Outlook}, muted=[BRAIN])
        cameras = [name for tape in tapes for name in tape.robots if images]
        with Viewer(tapes[0].fleet, save, cameras) as viewer:
            for event in events:
                viewer.show(event)
    if save:
        typer.echo(f"saved {save}; open it with `rerun {save}`")
