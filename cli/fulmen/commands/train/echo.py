"""`fulmen train echo`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.model_options import (
    PointsFile,
)
from fulmen.commands.train.shared import Device, Out, Steps, Width, training
from fulmen_models.echo.training import read_runs, train_echo

app = command_app()


@app.command()
def echo(
    radar: Annotated[list[Path], typer.Option(help="Radar files or folders.")],
    points: PointsFile,
    out: Out,
    steps: Steps = 2000,
    width: Width = 16,
    device: Device = "auto",
) -> None:
    """Fit the radar-echo ConvLSTM to radar frames that are at most ten minutes apart."""
    sequence, until_s = read_runs(radar, points)
    with training(out, steps, device) as schedule:
        train_echo([sequence], width, schedule, out, until_s)
