"""Pages to print: a period's incident report, and the zones' totals."""

from typing import Any

from fastapi import APIRouter, Response

from fulmen_core.clock import iso
from fulmen_core.units import KM_PER_UNIT
from fulmen_hub.console.access import VIEWER, Console, ThisConsole
from fulmen_hub.console.journal import duration
from fulmen_hub.console.periods import SomeZones, UpToAWeek, UpToTenYears, period_query
from fulmen_hub.console.report import report
from fulmen_hub.console.routes.pages import page
from fulmen_hub.console.site_time import SiteTime
from fulmen_hub.console.site_totals import site_totals
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.totals import Unit

router = APIRouter(include_in_schema=False, dependencies=[VIEWER])


@router.get("/report")
async def incident_report(
    console: ThisConsole, period: UpToAWeek, zones: SomeZones = None
) -> Response:
    config, facts = console.config, _facts(console, period, zones)
    return await console.history.read(
        lambda db: page("report", report=report(db, config, period, zones), **facts)
    )


@router.get("/totals")
async def totals_report(
    console: ThisConsole, period: UpToTenYears, by: Unit = "day", zones: SomeZones = None
) -> Response:
    config, facts = console.config, _facts(console, period, zones)
    return await console.history.read(
        lambda db: page("totals", totals=site_totals(db, config, period, by, zones), by=by, **facts)
    )


def _facts(console: Console, period: Period, zones: SomeZones) -> dict[str, Any]:
    config = console.config
    unit = config.distance_unit
    return {
        "config": config,
        "period": period,
        "made_s": console.hub.view.now.wall_s,
        "query": period_query(period, zones),
        "local": SiteTime(config.time_zone),
        "iso": iso,
        "duration": duration,
        "distance": lambda km: f"{km / KM_PER_UNIT[unit]:.1f} {unit}",
    }
