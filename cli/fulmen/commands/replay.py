"""`fulmen replay`."""

import contextlib
import json
from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.options import period_s, with_read_options
from fulmen.commands.common.progress import announced
from fulmen.evaluation.playback import Tick, playback
from fulmen.evaluation.recording import read_recording, site_config
from fulmen.evaluation.replay import describe, replay, stored_ticks, temporary_hub
from fulmen_core.alerts import ZoneEvent
from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_hub.store.database import opened
from fulmen_hub.store.queries import END_OF_TIME_S
from fulmen_models.readers.options import ReadOptions

app = command_app()

Files = list[Path] | None


@app.command("replay")
@with_read_options
def replay_command(
    options: ReadOptions,
    mills: Annotated[Files, typer.Option(help="Mill logs, or folders of them.")] = None,
    stations: Annotated[Path | None, typer.Option(help="A table of station, lat, lon.")] = None,
    strikes: Annotated[Files, typer.Option(help="Strike files, or folders of them.")] = None,
    coverage: Annotated[Path | None, typer.Option(help="When the strikes are complete.")] = None,
    zone: Annotated[
        list[str] | None, typer.Option(metavar="NAME=LAT,LON[,RADIUS]", help="A place to protect.")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A hub's zones and stations.")] = None,
    stored: Annotated[bool, typer.Option("--stored", help="Replay that hub's database.")] = False,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Default: the first record.")
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="Default: the last record.")
    ] = None,
    broker: Annotated[
        str | None, typer.Option(metavar="HOST:PORT|embedded", help="Go through a real broker.")
    ] = None,
    database: Annotated[
        Path | None, typer.Option(help="Go through a broker and store it all in this SQLite file.")
    ] = None,
    picture: Annotated[Path | None, typer.Option(help="Draw a timeline: PNG, SVG or PDF.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
) -> None:
    """Run recordings through the same edge and hub code as live data, and print the levels."""
    site = site_config(config, stations, zone or (), options)
    start_s, end_s = period_s(start, end, options)
    if stored:
        if not config or mills or strikes or broker or database or picture:
            raise InputError("--stored takes --config, and no files, broker or picture")
        with opened(site.database_url) as connection:
            ticks = stored_ticks(connection, site.site, start_s or 0.0, end_s or END_OF_TIME_S)
            for event in replay(site, announced(ticks, _replaying)):
                _show(event, as_json)
        return
    if picture:
        from fulmen.evaluation.timeline import check_picture, draw_timeline

        check_picture(picture)
    recording = read_recording(site, mills or (), strikes or (), coverage, options, start_s, end_s)
    ticks = announced(
        playback(recording), lambda at: f"{_replaying(at)}, until {iso(recording.end_s)}"
    )
    events = []
    with (
        temporary_hub(recording.config, recording.start_s, broker or "embedded", database)
        if broker or database
        else contextlib.nullcontext()
    ) as hub:
        for event in replay(recording.config, ticks, hub):
            _show(event, as_json)
            events.append(event)
    typer.echo(f"Replayed {iso(recording.start_s)} to {iso(recording.end_s)}", err=True)
    if picture:
        draw_timeline(recording, events, picture)


def _replaying(tick: Tick) -> str:
    return f"Replaying {iso(tick[0])}"


def _show(event: ZoneEvent, as_json: bool) -> None:
    if as_json:
        told = event.model_dump(mode="json", include={"zone", "level", "reasons", "mills_only"})
        typer.echo(json.dumps({"time": iso(event.since.timestamp()), **told}))
    else:
        typer.echo(describe(event))
