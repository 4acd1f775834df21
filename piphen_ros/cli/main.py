"""The `piphen` command. Verbs import what they need when they run, which keeps `--help` quick."""

import atexit
import gc
import signal
import sys
from typing import Annotated

import typer

from piphen_ros.cli.verbs import Verbs
from piphen_ros.scene.errors import PiphenError

app = typer.Typer(
    cls=Verbs,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Boxes and colours would double the time that `--help` takes.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
_EXTRAS = {
    "imageio_ffmpeg": "sim",
    "matplotlib": "bench",
    "mujoco": "sim",
    "open3d": "bench",
    "openai": "llm",
    "peft": "vlm",
    "ray": "cluster",
    "rerun": "view",
    "tensordict": "mappo",
    "torch": "train",
    "torchrl": "mappo",
    "torchvision": "vlm",
    "transformers": "vlm",
}
_ENDINGS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("piphen"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Cheap robots working as a team by sharing semantic graphs. Start with `piphen demo`."""


def main() -> int:
    """Run a verb. The status is 1 if a task failed, 2 if it could not run, 130 if interrupted."""
    for ending in _ENDINGS:
        if ending != signal.SIGHUP or signal.getsignal(ending) != signal.SIG_IGN:  # Honour nohup.
            signal.signal(ending, _interrupt)
    atexit.register(gc.freeze)  # Collecting the libraries' objects would delay the exit by 0.2 s.
    try:
        app(prog_name="piphen")
    except PiphenError as error:
        print(error, file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get(error.name or "")):
            raise
        remedy = f"add the `{extra}` extra, with `pip install '.[{extra}]'` in PIPHEN's repository"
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
