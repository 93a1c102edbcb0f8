"""The times, periods and zones that a request asks about."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Query

from fulmen_core.clock import iso, parse_time
from fulmen_core.errors import InputError
from fulmen_core.messages import Label
from fulmen_hub.console.access import ThisConsole
from fulmen_hub.settings.hub import MAX_ZONES
from fulmen_hub.store.history import Period
from fulmen_hub.store.queries import END_OF_TIME_S
from fulmen_hub.store.record.levels import Wanted

HOUR_S = 3600.0
DAY_S = 86_400.0


def _instant(text: str) -> float:
    time_s = parse_time(text)
    if not 0 <= time_s < END_OF_TIME_S:
        raise InputError(f"{text!r} is not between 1970 and 3000")
    return time_s


async def _past_time(console: ThisConsole, at: Annotated[str, Query(max_length=40)]) -> float:
    return min(_instant(at), console.hub.view.now.wall_s)


def _period_of(default_s: float, longest_days: int) -> Any:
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
        # Local days are an hour longer when the clocks go back.
        if end_s - start_s > longest_days * DAY_S + HOUR_S:
            raise InputError(f"the period may be {longest_days:,} days at most")
        return Period(start_s, end_s)

    return Depends(period)


PastTime = Annotated[float, Depends(_past_time)]
UpToAWeek = Annotated[Period, _period_of(HOUR_S, 7)]
UpToAMonth = Annotated[Period, _period_of(HOUR_S, 31)]
UpToAYear = Annotated[Period, _period_of(90 * DAY_S, 367)]
UpToTenYears = Annotated[Period, _period_of(90 * DAY_S, 3660)]
SomeZones = Annotated[
    list[Label] | None,
    Query(
        alias="zone",
        max_length=MAX_ZONES,
        description="Only the zone with this id. It may be given many times.",
    ),
]


def period_query(period: Period, zones: Wanted = None) -> str:
    asked = {"from": iso(period.start_s), "to": iso(period.end_s), "zone": zones or ()}
    return urlencode(asked, doseq=True)
