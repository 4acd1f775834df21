"""`piphen teach`: learn an object from a few views."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from piphen_ros.cli.sources import Color, Depth, DetectorName, Info, Objects
from piphen_ros.scene.errors import PiphenError


def teach(
    name: Annotated[str, Argument(metavar="NAME", help="One word, such as tea_tin.")],
    source: Annotated[
        Path | None, Argument(metavar="IN", help="A frame folder, a rosbag2 or a recording.")
    ] = None,
    robot: Annotated[str, Option(metavar="R", help="Without IN: whose camera to use.")] = "robot1",
    fleet: Annotated[Path | None, Option(metavar="F", help="If it sets camera topics.")] = None,
    views: Annotated[int, Option(metavar="N", min=1, max=64, help="The most to keep.")] = 8,
    detector: DetectorName = "geometric",
    objects: Objects = None,
    color: Color = None,
    depth: Depth = None,
    info: Info = None,
) -> None:
    """Learn the object that stands alone in the middle of the picture, turned between views."""
    from piphen_ros.perception.inputs.frames import read_frames
    from piphen_ros.perception.naming import store
    from piphen_ros.perception.offline import lesson_views, spread
    from piphen_ros.scene import plugins

    name, finder = store.check_name(name), plugins.create("detector", detector)
    if source:
        frames = read_frames(source, color=color, depth=depth, info=info)
    else:
        from piphen_ros.fleet.config import Fleet
        from piphen_ros.nodes.snapshots import snapshots

        if fleet and not Fleet.load(fleet).robot(robot).depth:
            raise PiphenError(f"{robot} has no depth camera; teach through a robot that has one")
        typer.echo(f"Taking {views} views from {robot}, 3 s apart. Turn the object after each.")
        frames = snapshots(robot, fleet, views, seconds=3.0)

    kept = spread(lesson_views(frames, finder, typer.echo), views)
    if not kept:
        raise PiphenError("no view was usable; stand the object alone in the middle of the picture")
    typer.echo(f"Learned {name!r} from {len(kept)} views: {store.teach(name, kept, objects)}")
