"""`piphen bench`: every benchmark."""

import typer

from piphen_ros.cli.bench import models, systems, tasks, worlds

app = typer.Typer(help="Reproduce a figure in docs/benchmarks.md.", no_args_is_help=True)
for _group in tasks, models, systems, worlds:
    app.add_typer(_group.app)
