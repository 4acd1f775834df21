"""`piphen task`: give a running fleet something to do."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from piphen_ros.brain.progress import Progress, TaskResult
    from piphen_ros.planning.instructions.interpreter import Interpreter
    from piphen_ros.planning.instructions.reading import Reading
    from piphen_ros.planning.instructions.setting import Setting
    from piphen_ros.planning.task import Task

type Run[T] = Callable[[T, Callable[[Progress], None]], TaskResult]
"""Has a brain run a task, and tells of the progress."""


def task(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="TASK",
            help='Such as "put all the cups on the tray", a shipped task such as table, or a file.',
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only print the task, as a file. Nothing moves.")
    ] = False,
    guided: Annotated[
        bool,
        typer.Option(
            "--guided",
            help="Describe each step, and ask before it moves. Physical robots always run "
            "this way until one guided task has succeeded.",
        ),
    ] = False,
    resume: Annotated[
        bool,
        typer.Option(
            "--resume",
            help="In place of a new task, go on with the one that a restart of the brain has "
            "interrupted, or follow the one that is running.",
        ),
    ] = False,
) -> None:
    """Send a task to the running brain and follow it. Ctrl-C cancels it."""
    from piphen_ros.cli.questions import ask
    from piphen_ros.planning.instructions.reading import Reading, is_sentence
    from piphen_ros.planning.task import Task

    if resume == bool(words) or (resume and (guided or dry_run)):
        raise typer.BadParameter("name a task, or else give --resume alone")
    wish = " ".join(words or ())
    wanted = None if resume or is_sentence(wish) else Task.find(wish)
    if dry_run and wanted:
        typer.echo(Reading(wanted).as_file(), nl=False)
        return
    from piphen_ros.nodes.client import Client

    with Client() as client:
        run = partial(client.run, ask=ask, guided=guided)
        if dry_run:
            typer.echo(_preview(wish, client.setting()).as_file(), nl=False)
            return
        if not (wanted or resume):
            wanted = understand(wish, client.setting, run)
        typer.echo(f"Done: {_follow(run, wanted, 'Looking for the brain')}")


def understand(sentence: str, setting: Callable[[], Setting], run: Run[Task]) -> Task:
    """Read a sentence against what the robots see, and show what it was taken to mean.

    They look round first if it depends on that. A language model's word needs the owner's yes.
    """
    from piphen_ros.cli.questions import ask
    from piphen_ros.planning.instructions.reading import LOOK

    def look(so_far: Reading | None) -> Setting:
        if so_far:
            typer.echo(f"# From what the robots have seen so far:\n{so_far.as_file()}")
        _follow(run, LOOK, "Looking round first, which touches nothing")
        return setting()

    with _interpreter(looks=True) as interpreter:
        reading = interpreter.settle(sentence, setting(), look)
    typer.echo(reading.as_file())
    if reading.by_model and not ask("Is that what you meant?"):
        raise typer.Exit(1)
    return reading.task


def _preview(sentence: str, setting: Setting) -> Reading:
    with _interpreter(looks=False) as interpreter:
        return interpreter.read(sentence, setting)


@contextmanager
def _interpreter(*, looks: bool) -> Iterator[Interpreter]:
    """If something is unseen and the robots have not just looked, its refusal suggests a look."""
    from piphen_ros.language.chat import LanguageModel
    from piphen_ros.planning.instructions.interpreter import Interpreter
    from piphen_ros.planning.instructions.orders import Refusal, Unseen

    try:
        yield Interpreter(LanguageModel.configured())
    except Unseen as unseen:
        if unseen.by_sight and looks:
            raise
        raise Refusal(f'{unseen}\n`piphen task "look round"` brings them up to date.') from unseen


def _follow[T](run: Run[T], wanted: T, opening: str) -> str:
    """The brain's message, if the task succeeds."""
    from piphen_ros.cli.progress import live_progress

    with live_progress(opening) as show:
        result = run(wanted, show)
    if not result.success:
        typer.echo(f"Failed: {result.message}")
        raise typer.Exit(1)
    return result.message
