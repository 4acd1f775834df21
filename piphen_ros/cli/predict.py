"""`piphen predict`: continue recorded tracks from their first poses."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from piphen_ros.cli.outputs import check_distinct, check_writable


def predict(
    tracks: Annotated[Path, Argument(metavar="F", help="Tracks (.npz).")],
    model: Annotated[Path, Option(metavar="M", help="From `piphen train pipn --data`.")],
    out: Annotated[Path, Option(metavar="G", help="The .npz file to write.")],
    observe: Annotated[int, Option(metavar="N", help="Poses to keep of each track.")] = 10,
) -> None:
    """Keep the first poses of each track, and predict the rest."""
    from piphen_ros.pipn.tracks.files import Tracks
    from piphen_ros.pipn.tracks.model import TrackModel

    check_writable(out)
    check_distinct(out, tracks, model)
    predicted, radii = TrackModel.load(model).predict(Tracks.load(tracks), observe)
    predicted.save(out, radius_90=radii)
    echo(f"Predicted {len(predicted.lengths)} tracks: {out}")
