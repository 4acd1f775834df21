"""`piphen init`: probe a robot, and write or extend the fleet file."""

import math
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from piphen_ros.commissioning.first_file import Draft
    from piphen_ros.commissioning.placing import Sight
    from piphen_ros.commissioning.probing import CameraChoice

_AREA = "X,Y,LENGTH,WIDTH"


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def init(
    file: Annotated[Path, typer.Argument(metavar="FLEET.yaml")] = Path("fleet.yaml"),
    robot: Annotated[str, _option("NAME", "Add this robot. A new file's is robot1.")] = "",
    port: Annotated[list[str] | None, _option("PATH", "Each servo board, if not found.")] = None,
    calibration: Annotated[Path | None, _option("FILE", "LeRobot's, if not found.")] = None,
    realsense: Annotated[bool, _option("", "Have PIPHEN run its RealSense's driver.")] = False,
    camera: Annotated[str, _option("TOPIC", "Its colour images, if there are several.")] = "",
    depth: Annotated[bool, _option("", "Use depth, if the camera has it.")] = True,
    start: Annotated[str, _option("X,Y,YAW_DEG", "Where it stands, with no marker.")] = "",
    table: Annotated[list[str] | None, _option(f"NAME={_AREA},HEIGHT", "A table.")] = None,
    floor: Annotated[str, _option(_AREA, "The area that robots may drive in.")] = "",
    place: Annotated[list[str] | None, _option(f"NAME={_AREA}", "A part of a table.")] = None,
    keep_out: Annotated[list[str] | None, _option(f"NAME={_AREA}", "Floor to avoid.")] = None,
    do_not_touch: Annotated[list[str] | None, _option("NAME", "An object or a place.")] = None,
) -> None:
    """Probe this computer's robot, and write the fleet file or add to it. Nothing moves.

    Lengths are in metres. X and Y are a rectangle's centre, from the printed marker and along
    its arrows. A further number turns it, in degrees. On a terminal, it asks for what the options
    leave out.
    """
    from piphen_ros.commissioning import first_file as forms
    from piphen_ros.commissioning.probing import CameraChoice
    from piphen_ros.scene.errors import PiphenError

    draft, sight, choice = forms.Draft(file), None, CameraChoice(camera, depth, realsense)
    typed = {forms.TABLE: table, forms.PLACE: place, forms.KEEP_OUT: keep_out}
    for form, texts in (typed | {forms.FLOOR: [floor] if floor else None}).items():
        for text in texts or ():
            draft.add(form, text)
    draft.forbid(do_not_touch or ())
    if robot := robot or ("" if draft.fleet else "robot1"):
        sight = _add_robot(draft, robot, port or [], calibration, choice, start)
    elif port or calibration or start or choice != CameraChoice():
        raise PiphenError("name the robot to add with --robot")
    ask = _ask if sys.stdin.isatty() else None
    forms.describe_room(draft, sight, ask, extras=draft.empty or not (draft.fleet or floor))
    if draft.empty:
        raise PiphenError(f"nothing to add to {file}; give --robot NAME, or see --help")
    fleet = draft.save()
    typer.echo(f"Wrote {file}, with {', '.join(fleet.robots)}. Next: piphen doctor {file}")


def _add_robot(
    draft: "Draft",
    name: str,
    ports: list[str],
    calibration: Path | None,
    choice: "CameraChoice",
    start: str,
) -> "Sight | None":
    from piphen_ros.commissioning.first_file import measured_table
    from piphen_ros.commissioning.placing import locate
    from piphen_ros.commissioning.probing import find_build, free_ports
    from piphen_ros.nodes.examination import find_camera

    draft.admit(name, by_marker=not start)
    build = find_build(name, free_ports(ports, draft.fleet), calibration)
    config = build.config
    typer.echo(f"Servos: base {config.base}, arms {' and '.join(config.arms)}")
    typer.echo(f"Calibration: {config.servos.calibration}")
    for warning in build.warnings:
        typer.echo(warning, err=True)
    config, frame = find_camera(name, config, choice)
    typer.echo(f"Camera: {config.camera_topics.color}, with{'' if config.depth else 'out'} depth")
    sight = None if start else locate(frame, config.model, build.pan)
    if sight:
        x, y, yaw = sight.start
        typer.echo(f"{name} stands at ({x:z.2f}, {y:z.2f}), facing {math.degrees(yaw):z.0f} deg")
        typer.echo(f"The marker lies {sight.height:.2f} m above the floor")
        if sight.table:
            typer.echo(f"{'Measured' if sight.whole else 'Partly seen'}: {measured_table(sight)}")
    draft.add_robot(name, replace(build, config=config), sight or start)
    return sight


def _ask(question: str, default: str) -> str:
    return str(typer.prompt(question, default, show_default=bool(default)))
