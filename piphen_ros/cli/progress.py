"""A task's progress: redrawn in place on a terminal, and a line for each change elsewhere."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from piphen_ros.brain.progress import Progress


@contextmanager
def live_progress(opening: str) -> Iterator[Callable[[Progress], None]]:
    """Show `opening`, and then whatever is passed to the function that this yields."""
    console, began = Console(), time.monotonic()
    shown: tuple[Progress, int] | None = None

    def show(progress: Progress) -> None:
        nonlocal shown
        seconds = int(time.monotonic() - began)
        count = f"{progress.done}/{progress.subtasks} done"
        if console.is_interactive and progress.question:
            live.stop()  # It would draw over the prompt.
        elif console.is_interactive and (progress, seconds) != shown:
            live.start()
            bar = Table.grid(padding=(0, 2))
            bar.add_row(ProgressBar(progress.subtasks, progress.done, 40), count, f"{seconds} s")
            live.update(Group(bar, *map(Text, progress.activities)), refresh=True)
        elif shown is None or replace(progress, question=None) != replace(shown[0], question=None):
            print(f"{seconds:4} s  {count}  {' | '.join(progress.activities)}", flush=True)
        shown = progress, seconds

    live = Live(console=console, auto_refresh=False, transient=True)
    print(f"{opening}...", flush=True)
    try:
        yield show
    finally:
        live.stop()
