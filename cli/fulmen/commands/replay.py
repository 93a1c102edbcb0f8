"""`fulmen replay`."""

import contextlib
import json
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer
from pydantic import SecretStr

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.options import period_s, with_read_options
from fulmen.commands.common.progress import announced
from fulmen.evaluation.playback import Tick, playback
from fulmen.evaluation.recording import Recording, read_recording, site_config
from fulmen.evaluation.replay import Lockstep, describe, replay, stored_ticks
from fulmen_core.alerts import ZoneEvent
from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_core.settings import validate
from fulmen_hub.settings.hub import HubBroker, HubConfig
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
    if broker or database:
        # Under a name of its own, so that nobody who follows the real site can hear it.
        site = site.model_copy(update={"site": f"replay-{secrets.token_hex(3)}"})
    recording = read_recording(site, mills or (), strikes or (), coverage, options, start_s, end_s)
    ticks = announced(
        playback(recording), lambda at: f"{_replaying(at)}, until {iso(recording.end_s)}"
    )
    events = []
    for event in (
        _through_broker(recording, ticks, broker or "embedded", database)
        if broker or database
        else replay(recording.config, ticks)
    ):
        _show(event, as_json)
        events.append(event)
    typer.echo(f"Replayed {iso(recording.start_s)} to {iso(recording.end_s)}", err=True)
    if picture:
        draw_timeline(recording, events, picture)


def _replaying(tick: Tick) -> str:
    return f"Replaying {iso(tick[0])}"


def _through_broker(
    recording: Recording, ticks: Iterable[Tick], where: str, database: Path | None
) -> Iterator[ZoneEvent]:
    with contextlib.ExitStack() as exits:
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory()))
        config: HubConfig = recording.config
        embedded = None
        if where == "embedded":
            from fulmen_hub.runtime.embedded_broker import embedded_broker

            embedded = exits.enter_context(embedded_broker("127.0.0.1", 0, [config.site]))
            where = f"127.0.0.1:{embedded.port}"
        host, _, port = where.partition(":")
        broker = validate(HubBroker, {"host": host, "port": port or 1883}, "--broker")
        url = SecretStr(f"sqlite:///{database}") if database else None
        own = {"broker": broker, "database": url, "data_dir": folder / "data"}
        config = config.model_copy(update=own)
        if embedded:
            config = embedded.admit(config)
        typer.echo(f"Replaying as site {config.site} through {where}", err=True)
        rig = exits.enter_context(Lockstep(config, recording.start_s))
        for tick in ticks:
            yield from rig.step(*tick).events


def _show(event: ZoneEvent, as_json: bool) -> None:
    if as_json:
        told = event.model_dump(mode="json", include={"zone", "level", "reasons", "mills_only"})
        typer.echo(json.dumps({"time": iso(event.since.timestamp()), **told}))
    else:
        typer.echo(describe(event))
