"""`fulmen train METHOD`, for each of the survey's smaller methods."""

import logging
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.method_options import Coverage, Paths, Points, StrikeFiles
from fulmen.commands.common.options import with_read_options
from fulmen_core.errors import InputError
from fulmen_models.model import read_model, write_model
from fulmen_models.readers.options import ReadOptions
from fulmen_models.registry import methods
from fulmen_models.survey.files import read_labelled
from fulmen_models.survey.training.study import Study, examples_of
from fulmen_models.trainer.files import ModelFiles

app = command_app()


@app.command()
@with_read_options
def method(
    context: typer.Context,
    paths: Paths,
    *,
    out: Annotated[Path, typer.Option(file_okay=False, help="The model's folder.")],
    strikes: StrikeFiles = None,
    points: Points = None,
    coverage: Coverage = None,
    count: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="A daily or monthly table's lightning.")
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="COLUMN", help="Its inputs. Default: all other numbers."),
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="A deep network's steps.")] = None,
    options: ReadOptions,
) -> None:
    """Fits on the earlier storms, and prints the score on the last fifth beside a plain rule's."""
    logging.basicConfig(format="%(message)s")
    name = str(context.info_name)
    chosen = replace(methods()[name], steps=steps) if steps else methods()[name]
    if steps and not methods()[name].steps:
        raise InputError(f"{name} is not fitted in steps; leave out --steps")
    files = ModelFiles(paths, points, strikes or [], coverage, count, inputs or [], options)
    records = read_labelled(chosen.source, files)
    notes = {"count": count, "inputs": list(records.series.columns)} if count else {}
    if count:
        typer.echo(f"predicting {count} from {', '.join(records.series.columns)}", err=True)
    with TemporaryDirectory() as scratch:
        trial = Study(name, examples_of(chosen, records), notes).run(Path(scratch))
        write_model(out, *read_model(Path(scratch)))
    typer.echo(trial.compared(counts=chosen.is_count).table(name, chosen.plain_rule))
    typer.echo(f"wrote {out}", err=True)
