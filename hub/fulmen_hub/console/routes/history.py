"""The API's history routes: totals, storms, the log, past moments and series for charts."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Query, Response
from fastapi.responses import FileResponse
from pydantic import Field
from sqlalchemy import Connection

from fulmen_core.alerts import ZoneEvent
from fulmen_core.clock import to_datetime
from fulmen_core.errors import InputError
from fulmen_core.messages import Label, Payload
from fulmen_core.ranges import Span, join
from fulmen_hub.console.access import VIEWER, ThisConsole
from fulmen_hub.console.field_trace import CURSOR, FieldRange, field_trace
from fulmen_hub.console.journal import KINDS, Kind, LogFilter, journal, newest
from fulmen_hub.console.map_history import Moment
from fulmen_hub.console.periods import PastTime, SomeZones, UpToAWeek, UpToAYear, UpToTenYears
from fulmen_hub.console.plan import Plan, PlanPart, SitePlan
from fulmen_hub.console.report import step_for, strike_rows
from fulmen_hub.console.site_totals import SiteTotals, site_totals
from fulmen_hub.console.strikes import StrikeRows
from fulmen_hub.console.timeline import Timeline, site_timeline
from fulmen_hub.store import history
from fulmen_hub.store.record import storms as record_storms
from fulmen_hub.store.record.levels import outages, zone_records
from fulmen_hub.store.record.setups import setup_at
from fulmen_hub.store.record.storms import AlarmPeriod
from fulmen_hub.store.record.strike_gaps import strike_gaps
from fulmen_hub.store.record.thinned import thinned
from fulmen_hub.store.record.totals import Unit

router = APIRouter(prefix="/api/v1/history", dependencies=[VIEWER], tags=["history"])

MOST_ROWS = 200_000
MOST_STEPS = 5000
MOST_DETECTIONS = 200
_CLIP = r"^[A-Za-z0-9_.-]{1,220}\.ogg$"


class LogRow(Payload):
    time: datetime
    kind: str = Field(
        description="`level`, `action`, `message`, `hub`, `settings`, or `unpublished` for a level"
        " that no subscriber heard when it was decided."
    )
    zone: str = Field(description="Its name then. Empty for the whole site.")
    title: str = Field(description="The zone's title then.")
    what: str
    who: str = Field(description="A level's source, an action's operator, a message's recipient.")
    detail: str
    basis: str
    missed: bool = Field(description="A message that did not reach its recipient.")


class DetectionRow(Payload):
    time: datetime
    station: str
    kind: str
    value: float
    range_km: float | None
    clip: str | None = Field(description="The path of its sound, where the hub has it.")


@router.get("/totals")
async def totals(
    console: ThisConsole, period: UpToTenYears, by: Unit | None = None, zones: SomeZones = None
) -> SiteTotals:
    """Each zone's seconds at each level, stopped and blind, and its stops."""
    return await console.history.read(lambda db: site_totals(db, console.config, period, by, zones))


@router.get("/timeline")
async def timeline(console: ThisConsole, period: UpToAYear, zones: SomeZones = None) -> Timeline:
    """The site's worst level over time, the hub's outages, and the times that were thinned."""
    return await console.history.read(
        lambda db: site_timeline(db, console.config.site, period, zones)
    )


@router.get("/storms")
async def storms(
    console: ThisConsole, period: UpToAYear, zones: SomeZones = None
) -> list[AlarmPeriod]:
    """Each period in which some zone was in watch or warning, newest first."""
    return await console.history.read(
        lambda db: record_storms.storms(db, console.config.site, period, zones)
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
async def log(
    console: ThisConsole,
    period: UpToAYear,
    last: Annotated[int | None, Query(ge=1, description="Only this many of the newest.")] = None,
    kind: Annotated[list[Kind] | None, Query(description="Only these kinds.")] = None,
    zones: SomeZones = None,
    missed: Annotated[bool, Query(description="Only messages that did not arrive.")] = False,
) -> list[LogRow]:
    """Levels, actions, messages and the hub's own events, oldest first."""
    config, wanted = console.config, LogFilter(kind or KINDS, zones, missed)
    entries = await console.history.read(
        lambda db: (
            newest(db, config, period, wanted, last)
            if last
            else journal(db, config, period, wanted)
        )
    )
    return [LogRow(time=to_datetime(entry.time_s), **vars(entry)) for entry in entries]


@router.get("/moment")
async def moment(console: ThisConsole, time_s: PastTime, zones: SomeZones = None) -> Moment:
    """The zones and the map as they were."""
    return await console.history.read(
        lambda db: console.map_history.at(db, console.config, time_s, zones)
    )


@router.get("/site", response_model=SitePlan)
async def past_site(
    console: ThisConsole, time_s: PastTime, part: Annotated[PlanPart, Query()]
) -> Response:
    """Zones with their rings, stations and strike feeds as they were."""
    config = console.config

    def written(db: Connection) -> str:
        setup = setup_at(db, config.site, time_s)
        return Plan(setup.applied_to(config) if setup else config).json(part)

    return Response(await console.history.read(written), media_type="application/json")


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


@router.get("/strike-gaps")
async def missing_strikes(console: ThisConsole, period: UpToAWeek) -> list[Span]:
    """When strikes may be missing, in POSIX seconds: no feed covered, or they were thinned."""
    site = console.config.site
    parts = await console.history.read(
        lambda db: [*strike_gaps(db, site, period), *thinned(db, site, period)]
    )
    gaps: list[Span] = []
    for part in parts:
        join(gaps, part.start_s, part.end_s, 0.0)
    return gaps


@router.get("/strikes", response_model=StrikeRows)
async def strikes(console: ThisConsole, period: UpToAWeek, zones: SomeZones = None) -> Response:
    """The period's strikes, in time order: all, or those around some zones."""

    def written(db: Connection) -> str:
        rows = strike_rows(db, console.config, period, zones)
        if len(rows) > MOST_ROWS:
            raise InputError(f"the period has over {MOST_ROWS:,} strikes: choose a shorter one")
        return StrikeRows.model_construct(strikes=rows.tolist()).model_dump_json()

    return Response(await console.history.read(written), media_type="application/json")
