"""`fulmen replay`."""

import contextlib
import json
from pathlib import Path
from typing import Annotated

import typer

from fulmen.api.records import site_records
from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.options import (
    ArchiveOption,
    ConfigOption,
    CoverageOption,
    FromOption,
    MillsOption,
    PresetOption,
    RadarOption,
    StationsOption,
    StoredOption,
    StrikesOption,
    ToOption,
    WrfOption,
    ZoneOption,
    with_read_options,
)
from fulmen.commands.common.progress import announced
from fulmen.evaluation.playback import Tick, playback
from fulmen.evaluation.replay import describe, replay, replay_with_changes, temporary_hub
from fulmen_core.alerts import ZoneEvent
from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_models.readers.options import ReadOptions

app = command_app()


@app.command("replay")
@with_read_options
def replay_command(
    options: ReadOptions,
    archive: ArchiveOption = None,
    mills: MillsOption = None,
    stations: StationsOption = None,
    strikes: StrikesOption = None,
    radar: RadarOption = None,
    wrf: WrfOption = None,
    coverage: CoverageOption = None,
    zone: ZoneOption = None,
    config: ConfigOption = None,
    stored: StoredOption = False,
    preset: PresetOption = None,
    delay: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="How late strikes arrive. Default: at once."),
    ] = None,
    start: FromOption = None,
    end: ToOption = None,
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
    records = site_records(
        archive=archive,
        strikes=strikes,
        mills=mills,
        radar=radar,
        wrf=wrf,
        stations=stations,
        zones=zone or (),
        coverage=coverage,
        config=config,
        stored=stored,
        start=start,
        end=end,
        options=options,
        preset=preset,
        delay=delay,
    )
    if stored:
        if broker or database or picture:
            raise InputError("--stored takes no --broker, --database or --picture")
        with records.stored_past() as (configs, ticks):
            for event in replay_with_changes(configs, announced(ticks, _replaying)):
                _show(event, as_json)
        return
    if picture:
        from fulmen.evaluation.timeline import check_picture, draw_timeline

        check_picture(picture)
    recording = records.recording()
    # A hub's database keeps the time at which each strike arrived.
    ticks = announced(
        playback(recording, each_strike=bool(broker or database)),
        lambda at: f"{_replaying(at)}, until {iso(recording.end_s)}",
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
