"""`fulmen train METHOD`, for each of the survey's smaller methods."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.model_options import (
    CoverageFile,
    InputPaths,
    OptionalPointsFile,
    OptionalStrikeFiles,
)
from fulmen.commands.common.options import with_read_options
from fulmen_models.readers.options import ReadOptions
from fulmen_models.registry import methods
from fulmen_models.survey.training.study import Study
from fulmen_models.trainer.files import ModelFiles

app = command_app()


@app.command()
@with_read_options
def method(
    context: typer.Context,
    paths: InputPaths,
    *,
    out: Annotated[Path, typer.Option(file_okay=False, help="The model's folder.")],
    strikes: OptionalStrikeFiles = None,
    points: OptionalPointsFile = None,
    coverage: CoverageFile = None,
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
    name = str(context.info_name)
    files = ModelFiles(paths, points, strikes or [], coverage, count, inputs or [], options)
    study = Study.read(name, files, steps)
    if count:
        typer.echo(f"predicting {count} from {', '.join(study.notes['inputs'])}", err=True)
    typer.echo(study.train(out).table(name, methods()[name].plain_rule))
    typer.echo(f"wrote {out}", err=True)
