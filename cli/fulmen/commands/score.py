"""`fulmen score`."""

from pathlib import Path
from typing import Annotated

import typer
from pydantic_core import to_json

from fulmen.api.records import History
from fulmen.api.scores import score_history
from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.score_options import sessions_with_progress, with_history

app = command_app()


@app.command()
@with_history
def score(
    history: History,
    *,
    report: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Also write an HTML report with charts.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Replay a site's records, and score its levels against strikes beside two plain rules."""
    card, summary = score_history(history, sessions_with_progress(history))
    if as_json:
        typer.echo(to_json(summary, inf_nan_mode="null"))
    else:
        facts = (f"{label}: {fact}" for label, fact in summary.basis.items())
        typer.echo("\n".join([summary.verdict, "", *facts, summary.heading, *summary.notes]))
        for table in summary.tables:
            typer.echo(f"\n{table.text()}")
    if report:
        from fulmen.evaluation.report import write_report

        write_report(report, card, summary)
