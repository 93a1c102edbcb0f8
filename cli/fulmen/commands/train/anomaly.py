"""`fulmen train anomaly`."""

from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.mill_scores import MillFiles, read_logs
from fulmen.commands.common.options import with_read_options
from fulmen.commands.train.shared import Out, training
from fulmen_models.anomaly.training import STEPS, one_mill, train_anomaly
from fulmen_models.readers.options import ReadOptions

app = command_app()


@app.command()
@with_read_options
def anomaly(
    files: MillFiles,
    out: Out,
    options: ReadOptions,
    station: Annotated[str | None, typer.Option(help="Which mill, if there are several.")] = None,
) -> None:
    """Fit the anomaly LSTM to one mill's log. Stormy hours in it are left out."""
    mill = one_mill(read_logs(files, options), station, files[0])
    with training(out, STEPS, "cpu") as schedule:
        train_anomaly(mill, schedule, out)
