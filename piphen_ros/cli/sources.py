"""Options that the verbs which read recorded frames share."""

from pathlib import Path
from typing import Annotated

from typer import Option

DetectorName = Annotated[str, Option(metavar="NAME", help="An installed detector plugin.")]
Objects = Annotated[Path | None, Option(metavar="DIR", help="Where taught objects are kept.")]
Color = Annotated[str | None, Option(metavar="TOPIC", help="A bag's colour images.")]
Depth = Annotated[str | None, Option(metavar="TOPIC", help="A bag's aligned depth images.")]
Info = Annotated[str | None, Option(metavar="TOPIC", help="A bag's colour camera_info.")]
