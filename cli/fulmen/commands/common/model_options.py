"""The options that `fulmen train`, `fulmen predict` and `fulmen models` share."""

from pathlib import Path
from typing import Annotated

import typer

_POINTS = typer.Option(
    "--points", "--stations", help="CSV name,lat,lon: where to forecast, or where the mills are."
)
_STRIKES = typer.Option("--strikes", help="The lightning that happened: files or folders.")

InputPaths = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="The model's input: files or folders.")
]
PointsFile = Annotated[Path, _POINTS]
OptionalPointsFile = Annotated[Path | None, _POINTS]
StrikeFiles = Annotated[list[Path], _STRIKES]
OptionalStrikeFiles = Annotated[list[Path] | None, _STRIKES]
CoverageFile = Annotated[
    Path | None,
    typer.Option(help="CSV start,end: when the strikes are complete. Default: throughout."),
]
ModelFolder = Annotated[
    Path | None, typer.Option(help="A folder that fulmen train wrote. Default: the shipped model.")
]
