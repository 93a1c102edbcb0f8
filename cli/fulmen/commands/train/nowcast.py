"""`fulmen train nowcast`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.options import with_read_options
from fulmen.commands.train import gridded
from fulmen_models.gridded.hazard_training import BATCH
from fulmen_models.gridded.schedule import HOUR_S, issue_times
from fulmen_models.nowcast.strike_archive import StrikeArchive, grid_over
from fulmen_models.nowcast.training import train_nowcast
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.recordings import frames_of, on_grid

# Each example is seen this often, under different turns, before there are too many to hold.
VIEWS, MAX_EXAMPLES = 4, 20_000

app = command_app()


@app.command()
@with_read_options
def nowcast(
    *,
    strikes: gridded.StrikeFiles,
    out: gridded.Out,
    coverage: gridded.Coverage = None,
    satellite: Annotated[list[Path] | None, typer.Option(help="Infrared files or folders.")] = None,
    steps: gridded.Steps = 2000,
    width: gridded.Width = 16,
    device: gridded.Device = "auto",
    options: ReadOptions,
) -> None:
    """Fit the lightning nowcaster to one region's strikes and, if given, its satellite frames."""
    record, covered = gridded.strike_record(strikes, coverage, options)
    grid = grid_over(record)
    frames = on_grid(frames_of("satellite", satellite or [], options), grid)
    issue_s = issue_times(covered, 300, HOUR_S, HOUR_S)
    archive = StrikeArchive(str(strikes[0]), grid, record, issue_s, frames)
    rng = np.random.default_rng(0)
    with gridded.resumable(out, steps, device) as schedule:
        examples = [archive.example(rng) for _ in range(min(steps * BATCH // VIEWS, MAX_EXAMPLES))]
        train_nowcast(examples, width, schedule, out)
