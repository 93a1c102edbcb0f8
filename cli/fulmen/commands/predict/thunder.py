"""`fulmen predict thunder`."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.model_options import (
    ModelFolder,
)
from fulmen_core.csv_text import as_text
from fulmen_models.thunder.prediction import ThunderModel

app = command_app()


@app.command()
def thunder(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Sound files.")],
    model: ModelFolder = None,
) -> None:
    """Print the chance of thunder in a 5 s window at each second: file,start_s,probability."""
    network = ThunderModel(model)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["file", "start_s", "probability"])
    for path in files:
        for start_s, probability in network.scan(path):
            table.writerow([as_text(str(path)), f"{start_s:.2f}", f"{probability:.5f}"])
