"""`fulmen train echo`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.train import gridded
from fulmen_core.errors import InputError
from fulmen_models.echo.training import runs, train_echo
from fulmen_models.gridded.scene import grid_around
from fulmen_models.readers.places import read_places
from fulmen_models.readers.recordings import frames_of, on_grid

app = command_app()


@app.command()
def echo(
    radar: Annotated[list[Path], typer.Option(help="Radar files or folders.")],
    points: gridded.Points,
    out: gridded.Out,
    steps: gridded.Steps = 2000,
    width: gridded.Width = 16,
    device: gridded.Device = "auto",
) -> None:
    """Fit the radar-echo ConvLSTM to radar frames that are at most ten minutes apart."""
    grid = grid_around(list(read_places(points).values()))
    frames = on_grid(frames_of("radar", radar), grid)
    sequence = list(runs(grid, frames))
    if not sequence:
        raise InputError(f"{radar[0]}: needs 90 unbroken minutes with rain near the points")
    with gridded.resumable(out, steps, device) as schedule:
        train_echo([sequence], width, schedule, out, frames[-1].time_s)
