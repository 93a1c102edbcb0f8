"""`fulmen train anomaly`."""

from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.mill_scores import MillFiles, read_logs
from fulmen.commands.common.options import with_read_options
from fulmen.commands.train import gridded
from fulmen_core.errors import InputError
from fulmen_models.anomaly.training import STEPS, train_anomaly
from fulmen_models.readers.options import ReadOptions

app = command_app()


@app.command()
@with_read_options
def anomaly(
    files: MillFiles,
    out: gridded.Out,
    options: ReadOptions,
    station: Annotated[str | None, typer.Option(help="Which mill, if there are several.")] = None,
) -> None:
    """Fit the anomaly LSTM to one mill's log. Stormy hours in it are left out."""
    mills = read_logs(files, options)
    chosen = [mill for mill in mills if station in (None, mill.station)]
    if len(chosen) != 1:
        names = ", ".join(mill.station for mill in mills)
        raise InputError(f"{files[0]}: give --station as one of {names}")
    with gridded.resumable(out, STEPS, "cpu") as schedule:
        train_anomaly(chosen[0], schedule, out)
