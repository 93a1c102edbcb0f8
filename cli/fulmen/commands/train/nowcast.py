"""`fulmen train nowcast`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.model_options import (
    CoverageFile,
    StrikeFiles,
)
from fulmen.commands.common.options import with_read_options
from fulmen.commands.train.shared import Device, Out, Steps, Width, training
from fulmen_models.nowcast.strike_archive import read_archive
from fulmen_models.nowcast.training import draw_examples, train_nowcast
from fulmen_models.readers.options import ReadOptions
from fulmen_models.trainer.files import ModelFiles

app = command_app()


@app.command()
@with_read_options
def nowcast(
    *,
    strikes: StrikeFiles,
    out: Out,
    coverage: CoverageFile = None,
    satellite: Annotated[list[Path] | None, typer.Option(help="Infrared files or folders.")] = None,
    steps: Steps = 2000,
    width: Width = 16,
    device: Device = "auto",
    options: ReadOptions,
) -> None:
    """Fit the lightning nowcaster to one region's strikes and, if given, its satellite frames."""
    files = ModelFiles(satellite or [], strikes=strikes, coverage=coverage, options=options)
    examples = draw_examples(read_archive(files), steps)
    with training(out, steps, device) as schedule:
        train_nowcast(examples, width, schedule, out)
