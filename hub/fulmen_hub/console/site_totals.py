"""Each zone's totals, as the API, the page to print and the CSV give them."""

import itertools
from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import Connection

from fulmen_core.alerts import Level
from fulmen_core.clock import to_datetime
from fulmen_core.errors import InputError
from fulmen_core.messages import Payload
from fulmen_hub.console.site_time import SiteTime
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.totals import Totals, Unit, calendar_edges, totals

MOST_PARTS = 400
_LABELS = {"day": "%Y-%m-%d", "month": "%Y-%m", "year": "%Y"}


class TimeTotals(Payload):
    seconds: dict[Level, float] = Field(
        description="At each level. They add up to the time in which the zone existed."
    )
    stops: int = Field(description="Warnings that stopped work. Each counts where it began.")
    stopped_s: float = Field(description="From each warning until its all-clear.")
    blind_s: float = Field(description="Unknown, or in watch or warning without full coverage.")
    silent_s: float = Field(description="The part of `unknown` in which the hub said nothing.")


class CalendarTotals(TimeTotals):
    label: str = Field(description="The site's day, month or year: 2026-06-01, 2026-06 or 2026.")
    start: datetime
    end: datetime


class ZoneTotalsRow(TimeTotals):
    id: str = Field(description="It outlives a new name.")
    zone: str = Field(description="Its last name in the period.")
    title: str
    former_names: list[str]
    parts: list[CalendarTotals] = Field(
        description="With `by`, each day, month or year in which the zone existed, oldest first."
    )


class SiteTotals(Payload):
    start: datetime
    end: datetime
    time_zone: str
    zones: list[ZoneTotalsRow] = Field(description="Those that existed in the period.")


def site_totals(db: Connection, config: HubConfig, period: Period, by: Unit | None) -> SiteTotals:
    edges_s, parts = [period.start_s, period.end_s], []
    if by:
        edges_s, local = calendar_edges(period, by, config.time_zone), SiteTime(config.time_zone)
        parts = [
            {"label": local.text(a, _LABELS[by]), "start": to_datetime(a), "end": to_datetime(b)}
            for a, b in itertools.pairwise(edges_s)
        ]
    if len(parts) > MOST_PARTS:
        raise InputError(f"totals by day reach {MOST_PARTS} days at most: ask for them by month")
    zones = [
        ZoneTotalsRow(
            id=one.id,
            zone=one.zone.name,
            title=one.zone.title or one.zone.name,
            former_names=[name for name in one.names if name != one.zone.name],
            parts=[
                CalendarTotals(**part, **_figures(counted))
                for part, counted in zip(parts, one.parts, strict=False)
                if any(counted.seconds.values())
            ],
            **_figures(one.whole),
        )
        for one in totals(db, config.site, edges_s)
    ]
    start, end = to_datetime(period.start_s), to_datetime(period.end_s)
    return SiteTotals(start=start, end=end, time_zone=config.time_zone.key, zones=zones)


def _figures(counted: Totals) -> dict[str, Any]:
    return {
        "seconds": {level: round(length_s, 1) for level, length_s in counted.seconds.items()},
        "stops": counted.stops,
        "stopped_s": round(counted.stopped_s, 1),
        "blind_s": round(counted.blind_s, 1),
        "silent_s": round(counted.silent_s, 1),
    }
