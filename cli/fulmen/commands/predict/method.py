"""`fulmen predict METHOD`, for each of the survey's smaller methods."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.model_options import (
    CoverageFile,
    InputPaths,
    OptionalPointsFile,
)
from fulmen.commands.common.options import with_read_options
from fulmen_core.clock import iso
from fulmen_core.csv_text import as_text
from fulmen_models.readers.options import ReadOptions
from fulmen_models.survey.files import read_samples
from fulmen_models.survey.prediction import MethodModel
from fulmen_models.trainer.files import ModelFiles

app = command_app()


@app.command()
@with_read_options
def method(
    context: typer.Context,
    paths: InputPaths,
    *,
    model: Annotated[
        Path, typer.Option(exists=True, file_okay=False, help="The folder that fulmen train wrote.")
    ],
    points: OptionalPointsFile = None,
    coverage: CoverageFile = None,
    options: ReadOptions,
) -> None:
    """Prints CSV. Each row uses only earlier data. A time with incomplete inputs has no row."""
    trained = MethodModel(str(context.info_name), model)
    chosen = trained.method
    places, samples = read_samples(
        trained, ModelFiles(paths, points, [], coverage, options=options)
    )
    values = trained.predict(samples)
    names = [[as_text(name)] for name in places] if chosen.is_for_points else [[]]
    rows = csv.writer(sys.stdout, lineterminator="\n")
    rows.writerow(["time", *["point"] * chosen.is_for_points, *chosen.outputs])
    for time_s, point, row in zip(samples.time_s, samples.point, values, strict=True):
        rows.writerow([iso(time_s), *names[point], *(f"{value:.4f}" for value in row)])
