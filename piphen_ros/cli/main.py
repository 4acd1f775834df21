"""The `piphen` command. Verbs import what they need when they run, which keeps `--help` quick."""

import signal
import sys

import typer

from piphen_ros.cli import bench, demo, perceive, predict, task, teach, train, up
from piphen_ros.scene.errors import PiphenError

app = typer.Typer(
    help="Cheap robots working as a team by sharing semantic graphs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(up.up)
app.command()(task.task)
app.command()(perceive.perceive)
app.command()(teach.teach)
app.command()(predict.predict)
app.add_typer(train.app, name="train")
app.add_typer(bench.app, name="bench")

_EXTRAS = {"mujoco": "sim", "open3d": "bench", "torch": "train"}
_ENDINGS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


def main() -> int:
    """Run a verb. The status is 1 if a task failed, 2 if it could not run, 130 if interrupted."""
    for ending in _ENDINGS:
        if ending != signal.SIGHUP or signal.getsignal(ending) != signal.SIG_IGN:  # Honour nohup.
            signal.signal(ending, _interrupt)
    try:
        app(prog_name="piphen")
    except PiphenError as error:
        print(error, file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        remedy = f"install the `{_EXTRAS[error.name]}` extra, as docs/install.md describes"
        print(f"this command needs {error.name}; {remedy}", file=sys.stderr)
        return 2
    return 0


def _interrupt(*_: object) -> None:
    """Unwind once. Every step of the clean-up has a timeout, so nothing need cut it short."""
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_IGN)
    raise KeyboardInterrupt


if __name__ == "__main__":
    sys.exit(main())
