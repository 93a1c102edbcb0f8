"""Options of the commands that train, run and install the survey's smaller methods."""

from pathlib import Path
from typing import Annotated

import typer

Paths = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="The method's input: files or folders.")
]
Points = Annotated[
    Path | None,
    typer.Option(
        "--points",
        "--stations",
        help="CSV name,lat,lon: where to forecast, or the mills. Not for a station's table.",
    ),
]
StrikeFiles = Annotated[
    list[Path] | None,
    typer.Option("--strikes", help="The truth for mills, radar and satellite: files or folders."),
]
Coverage = Annotated[
    Path | None,
    typer.Option(help="CSV start,end: when the strikes are complete. Default: throughout."),
]
