"""The API's history routes: storms, the log, series for charts, and CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Response
from fastapi.responses import FileResponse
from pydantic import Field
from sqlalchemy import Connection

from fulmen_core.alerts import ZoneEvent
from fulmen_core.clock import iso, parse_time, to_datetime
from fulmen_core.csv_text import as_text
from fulmen_core.errors import InputError
from fulmen_core.geometry import Floats
from fulmen_core.messages import Label, Payload
from fulmen_hub.console.access import VIEWER, ThisConsole
from fulmen_hub.console.field_trace import CURSOR, FieldRange, field_trace
from fulmen_hub.console.journal import journal
from fulmen_hub.console.map_history import Moment
from fulmen_hub.console.report import step_for, strike_rows
from fulmen_hub.console.strikes import StrikeRows
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store import history
from fulmen_hub.store.history import Period
from fulmen_hub.store.queries import END_OF_TIME_S
from fulmen_hub.store.record import storms as record_storms
from fulmen_hub.store.record.levels import outages, zone_records
from fulmen_hub.store.record.setups import setup_at
from fulmen_hub.store.record.storms import AlarmPeriod

router = APIRouter(prefix="/api/v1/history", dependencies=[VIEWER], tags=["history"])

DAY_S = 86_400.0
MOST_ROWS = 200_000
MOST_STEPS = 5000
MOST_DETECTIONS = 200
_CLIP = r"^[A-Za-z0-9_.-]{1,220}\.ogg$"


def _instant(text: str) -> float:
    time_s = parse_time(text)
    if not 0 <= time_s < END_OF_TIME_S:
        raise InputError(f"{text!r} is not between 1970 and 3000")
    return time_s


def period_of(default_s: float, longest_days: int) -> Any:
    """A dependency that reads `from` and `to`. The period ends at the hub's present at latest."""

    async def period(
        console: ThisConsole,
        start: Annotated[str | None, Query(alias="from", max_length=40)] = None,
        end: Annotated[str | None, Query(alias="to", max_length=40)] = None,
    ) -> Period:
        end_s = min(console.hub.view.now.wall_s + 0.001, _instant(end) if end else END_OF_TIME_S)
        start_s = _instant(start) if start else max(0.0, end_s - default_s)
        if start_s >= end_s:
            raise InputError("the period must start before it ends, and before now")
        if end_s - start_s > longest_days * DAY_S:
            raise InputError(f"the period may be {longest_days} days at most")
        return Period(start_s, end_s)

    return Depends(period)


UpToAWeek = Annotated[Period, period_of(3600.0, 7)]
UpToAYear = Annotated[Period, period_of(90 * DAY_S, 367)]


class LogRow(Payload):
    time: datetime
    kind: str = Field(description="`level`, `action` or `message`.")
    zone: str = Field(description="Empty for the whole site.")
    what: str
    who: str = Field(description="A level's source, an action's operator, a message's recipient.")
    detail: str
    basis: str


class DetectionRow(Payload):
    time: datetime
    station: str
    kind: str
    value: float
    range_km: float | None
    clip: str | None = Field(description="The path of its sound, where the hub has it.")


@router.get("/storms")
async def storms(console: ThisConsole, period: UpToAYear) -> list[AlarmPeriod]:
    """Each period in which some zone was in watch or warning, newest first."""
    return await console.history.read(
        lambda db: record_storms.storms(db, console.config.site, period)
    )


@router.get("/levels")
async def levels(console: ThisConsole, period: UpToAYear) -> list[ZoneEvent]:
    """The level with which each zone began the period, then every change."""
    site = console.config.site

    def read(db: Connection) -> list[ZoneEvent]:
        first = setup_at(db, site, period.start_s)
        return history.levels(
            db, site, period, [one.name for one in first.zones.values()] if first else []
        )

    return await console.history.read(read)


@router.get("/silences")
async def silences(console: ThisConsole, period: UpToAWeek) -> list[tuple[datetime, datetime]]:
    """The start and end of each period in which no zone had a valid state."""
    found = await console.history.read(
        lambda db: outages(zone_records(db, console.config.site, period))
    )
    return [(to_datetime(gap.start_s), to_datetime(gap.end_s)) for gap in found]


@router.get("/log")
async def log(console: ThisConsole, period: UpToAYear) -> list[LogRow]:
    """Changes of level, operators' actions and messages sent, oldest first."""
    entries = await console.history.read(lambda db: journal(db, console.config, period))
    return [LogRow(time=to_datetime(entry.time_s), **vars(entry)) for entry in entries]


@router.get("/moment")
async def moment(console: ThisConsole, at: Annotated[str, Query(max_length=40)]) -> Moment:
    """The zones and the map as they were."""
    time_s = min(_instant(at), console.hub.view.now.wall_s)
    return await console.history.read(lambda db: console.map_history.at(db, console.config, time_s))


@router.get("/field")
async def field(
    console: ThisConsole,
    period: UpToAWeek,
    station: Label | None = None,
    step_s: Annotated[int | None, Query(ge=1, le=86_400)] = None,
    after: Annotated[str, Query(pattern=CURSOR)] = "",
) -> FieldRange:
    """The electric field at one mill, or over all of them, and the gaps in it."""
    step, config = step_s or step_for(period), console.config
    if (period.end_s - period.start_s) / step > MOST_STEPS:
        raise InputError(f"step_s must give {MOST_STEPS:,} steps at most")
    return await console.history.read(
        lambda db: field_trace(db, config, period, step, station, after)
    )


@router.get("/detections")
async def detections(
    console: ThisConsole, period: UpToAWeek, station: Label | None = None
) -> list[DetectionRow]:
    """The latest 200 field steps, peals of thunder, sferics and ranges."""
    config = console.config
    found = await console.history.read(
        lambda db: history.detections(db, config.site, period, station, MOST_DETECTIONS)
    )
    kept = {path.name for path in (config.state_dir / "clips").glob("*.ogg")}
    signs = []
    for time_s, one in found:
        name = f"{one.station}-{one.clip}"
        clip = f"{router.prefix}/clips/{name}" if name in kept else None
        signs.append(
            DetectionRow.model_validate(dict(one) | {"time": to_datetime(time_s), "clip": clip})
        )
    return signs


@router.get("/clips/{name}", response_class=FileResponse)
async def clip(console: ThisConsole, name: Annotated[str, Path(pattern=_CLIP)]) -> Any:
    """The sound that a station took for thunder."""
    path = console.config.state_dir / "clips" / name
    if not path.is_file():
        raise HTTPException(404, "no such clip is kept")
    return FileResponse(path, media_type="audio/ogg")


@router.get("/strikes", response_model=StrikeRows)
async def strikes(console: ThisConsole, period: UpToAWeek) -> Response:
    """The period's strikes, in time order."""

    def written(db: Connection) -> str:
        rows = _strikes(db, console.config, period).tolist()
        return StrikeRows.model_construct(strikes=rows).model_dump_json()

    return Response(await console.history.read(written), media_type="application/json")


@router.get("/log.csv", response_class=Response)
async def log_csv(console: ThisConsole, period: UpToAYear) -> Response:
    """The log, for a spreadsheet."""

    def rows(db: Connection) -> Iterator[Sequence[object]]:
        yield "time", "kind", "zone", "what", "who", "detail", "basis"
        for e in journal(db, console.config, period):
            yield iso(e.time_s), e.kind, e.zone, e.what, e.who, e.detail, e.basis

    return await console.history.read(lambda db: _csv(console.config, "log", period, rows(db)))


@router.get("/{measured}.csv", response_class=Response)
async def measured_csv(
    console: ThisConsole, period: UpToAWeek, measured: Literal["strikes", "field"]
) -> Any:
    """Every strike, or each mill's lowest and highest field by the minute."""
    config = console.config
    rows = _strike_rows if measured == "strikes" else _field_rows
    return await console.history.read(
        lambda db: _csv(config, measured, period, rows(db, config, period))
    )


def _bounded(count: float, what: str) -> None:
    if count > MOST_ROWS:
        raise InputError(f"the period has over {MOST_ROWS:,} {what}: choose a shorter one")


def _strikes(db: Connection, config: HubConfig, period: Period) -> Floats:
    rows = strike_rows(db, config, period)
    _bounded(len(rows), "strikes")
    return rows


def _strike_rows(db: Connection, config: HubConfig, period: Period) -> Iterator[Sequence[object]]:
    yield "time", "lat", "lon", "in_cloud", "uncertainty_km", "nearest_zone_km"
    for time_s, lat, lon, in_cloud, *distances_km in _strikes(db, config, period).tolist():
        yield iso(time_s), lat, lon, int(in_cloud), *distances_km


def _field_rows(db: Connection, config: HubConfig, period: Period) -> Iterator[Sequence[object]]:
    _bounded(len(config.mills) * (period.end_s - period.start_s) / 60, "mill minutes")
    yield "time", "station", "lowest_v_per_m", "highest_v_per_m"
    for name in config.mills:
        for start_s, low, high in history.field_range(db, config.site, period, 60, name):
            yield iso(start_s), name, low, high


def _csv(
    config: HubConfig, what: str, period: Period, rows: Iterable[Sequence[object]]
) -> Response:
    text = io.StringIO()
    safe = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text).writerows(safe)
    name = f"{config.site}-{what}-{to_datetime(period.start_s):%Y%m%dT%H%MZ}.csv"
    download = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(text.getvalue(), media_type="text/csv", headers=download)
