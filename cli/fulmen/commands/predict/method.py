"""`fulmen predict METHOD`, for each of the survey's smaller methods."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.method_options import Coverage, Paths, Points
from fulmen.commands.common.options import with_read_options
from fulmen_core.clock import iso
from fulmen_core.csv_text import as_text
from fulmen_core.errors import InputError
from fulmen_models.readers.options import ReadOptions
from fulmen_models.survey.files import read_records
from fulmen_models.survey.prediction import MethodModel, samples_of
from fulmen_models.trainer.files import ModelFiles

app = command_app()


@app.command()
@with_read_options
def method(
    context: typer.Context,
    paths: Paths,
    *,
    model: Annotated[
        Path, typer.Option(exists=True, file_okay=False, help="The folder that fulmen train wrote.")
    ],
    points: Points = None,
    coverage: Coverage = None,
    options: ReadOptions,
) -> None:
    """Prints CSV. A row uses nothing after its time, and a time whose inputs are short has none."""
    trained = MethodModel(str(context.info_name), model)
    chosen, notes = trained.method, trained.manifest.calibration
    count = notes["count"] if chosen.is_count else None
    files = ModelFiles(paths, points, [], coverage, count, notes.get("inputs", []), options)
    records = read_records(chosen.source, files)
    samples = samples_of(chosen, records)
    if not len(samples):
        raise InputError(f"{paths[0]}: too short or too broken for a single forecast")
    values = trained.predict(samples)
    names = [[as_text(name)] for name in records.places] if chosen.is_for_points else [[]]
    rows = csv.writer(sys.stdout, lineterminator="\n")
    rows.writerow(["time", *["point"] * chosen.is_for_points, *chosen.outputs])
    for time_s, point, row in zip(samples.time_s, samples.point, values, strict=True):
        rows.writerow([iso(time_s), *names[point], *(f"{value:.4f}" for value in row)])
