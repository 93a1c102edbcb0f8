"""`fulmen train field`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.mill_scores import read_logs
from fulmen.commands.common.options import with_read_options
from fulmen.commands.train import gridded
from fulmen_core.errors import InputError
from fulmen_models.field.cases import labelled_cases
from fulmen_models.field.training import SIMULATED_DAYS, STEPS, simulated_cases, train_field
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.places import read_places

app = command_app()


@app.command()
@with_read_options
def field(
    *,
    mills: Annotated[list[Path], typer.Option(help="Mill logs or folders.")],
    stations: Annotated[Path, typer.Option(help="CSV station,lat,lon.")],
    strikes: gridded.StrikeFiles,
    coverage: gridded.Coverage = None,
    out: gridded.Out,
    steps: gridded.Steps = STEPS,
    simulated_days: Annotated[int, typer.Option(min=1, max=10_000)] = SIMULATED_DAYS,
    options: ReadOptions,
) -> None:
    """Fit the field LSTM to mill logs and their strikes, together with simulated storms."""
    record, covered = gridded.strike_record(strikes, coverage, options)
    real = labelled_cases(
        read_logs(mills, options), read_places(stations, options), record, covered
    )
    if not (positives := real.scorable.observed.sum()):
        raise InputError(
            f"{strikes[0]}: no ground stroke came within 5 nmi of a running mill with 15 minutes"
            " on record; check the times and the stations' positions, and give --coverage if the"
            " strikes are complete beyond the first and the last"
        )
    typer.echo(f"{len(real):,} mill-minutes, {positives:,} of them before a stroke", err=True)
    typer.echo(f"Simulating {simulated_days:,} days", err=True)
    with gridded.resumable(out, steps, "cpu") as schedule:
        train_field(real, simulated_cases(simulated_days), schedule, out)
