"""`piphen bench`: reproduce the figures in the docs."""

import typer

app = typer.Typer(help="Reproduce a figure in the docs.", no_args_is_help=True)
