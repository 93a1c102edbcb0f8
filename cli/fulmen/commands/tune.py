"""`fulmen tune`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.score_options import History, with_history
from fulmen.evaluation.advice import advise
from fulmen.evaluation.charts import trade_off
from fulmen.evaluation.timeline import check_picture
from fulmen.evaluation.tuning import Tuning, candidates, try_settings
from fulmen_core.errors import InputError
from fulmen_core.units import duration_s

app = command_app()


@app.command()
@with_history
def tune(
    history: History,
    *,
    detection: Annotated[
        float, typer.Option(min=0, max=1, help="The share of first strikes to be warned of.")
    ] = 0.9,
    lead: Annotated[str, typer.Option(metavar="DURATION", help="With this much notice.")] = "5min",
    picture: Annotated[Path | None, typer.Option(help="Plot the trade-off: PNG, SVG, PDF.")] = None,
) -> None:
    """Find the zone settings that stop work least at a given detection. Changes nothing.

    They are chosen on the earlier storms, and printed only if they hold on the later ones.
    """
    lead_s = duration_s(lead)
    if not detection > 0:
        raise InputError("--detection must be more than 0")
    if picture:
        check_picture(picture)
    settings = candidates(history.config, history.truth.within_km)
    tuning = Tuning(
        try_settings(history.with_progress(), history.truth, settings), detection, lead_s
    )
    typer.echo(advise(tuning, history.config.zones, truth_is_input=history.truth_is_input))
    if picture:
        trade_off(tuning).savefig(picture, dpi=110)
