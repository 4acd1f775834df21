"""`piphen local`: run a camera's driver where no other machine can subscribe to it."""

import os
from typing import Annotated

import typer

from piphen_ros.scene.errors import PiphenError


def local(
    command: Annotated[
        list[str], typer.Argument(metavar="COMMAND", help="After `--`, such as ros2 launch ...")
    ],
) -> None:
    """Run a camera's driver so that its topics stay on this machine."""
    from piphen_ros.fleet.network import ON_THIS_MACHINE

    try:
        os.execvpe(command[0], command, os.environ | ON_THIS_MACHINE)
    except OSError as error:
        raise PiphenError(f"{command[0]}: {error.strerror}; is ROS sourced?") from error
