"""`piphen predict`: continue recorded tracks from their first poses."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def predict(
    tracks: Annotated[Path, Argument(metavar="F", help="Tracks (.npz).")],
    model: Annotated[Path, Option(metavar="M", help="From `piphen train pipn --data`.")],
    out: Annotated[Path, Option(metavar="G", help="The .npz file to write.")],
    observe: Annotated[int, Option(metavar="N", help="Poses to keep of each track.")] = 10,
) -> None:
    """Keep the first poses of each track, and predict the rest."""
