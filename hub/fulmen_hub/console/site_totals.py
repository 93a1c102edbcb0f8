"""Each zone's totals, as the API, the page to print and the CSV give them."""

import itertools
from collections.abc import Sequence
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
from fulmen_hub.store.record.levels import Wanted
from fulmen_hub.store.record.totals import Totals, Unit, ZoneTotals, calendar_edges, totals

MOST_PARTS, MOST_ROWS = 400, 200_000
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


def site_totals(
    db: Connection, config: HubConfig, period: Period, by: Unit | None, wanted: Wanted = None
) -> SiteTotals:
    edges_s, parts = calendar(config, period, by)
    if len(parts) * len(config.zones if wanted is None else wanted) > MOST_ROWS:
        raise InputError(
            f"totals by {by} for so many zones would have over {MOST_ROWS:,} rows: choose a"
            " shorter period or fewer zones, or download them as CSV"
        )
    zones = [totals_row(one, parts) for one in totals(db, config.site, edges_s, wanted)]
    start, end = to_datetime(period.start_s), to_datetime(period.end_s)
    return SiteTotals(start=start, end=end, time_zone=config.time_zone.key, zones=zones)


def calendar(
    config: HubConfig, period: Period, by: Unit | None
) -> tuple[list[float], list[dict[str, Any]]]:
    """The edges of the period's parts, and each part's label, start and end."""
    if not by:
        return [period.start_s, period.end_s], []
    edges_s, local = calendar_edges(period, by, config.time_zone), SiteTime(config.time_zone)
    if len(edges_s) - 1 > MOST_PARTS:
        raise InputError(f"totals by day reach {MOST_PARTS} days at most: ask for them by month")
    return edges_s, [
        {"label": local.text(a, _LABELS[by]), "start": to_datetime(a), "end": to_datetime(b)}
        for a, b in itertools.pairwise(edges_s)
    ]


def totals_row(one: ZoneTotals, parts: Sequence[dict[str, Any]]) -> ZoneTotalsRow:
    return ZoneTotalsRow(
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


def _figures(counted: Totals) -> dict[str, Any]:
    return {
        "seconds": {level: round(length_s, 1) for level, length_s in counted.seconds.items()},
        "stops": counted.stops,
        "stopped_s": round(counted.stopped_s, 1),
        "blind_s": round(counted.blind_s, 1),
        "silent_s": round(counted.silent_s, 1),
    }
