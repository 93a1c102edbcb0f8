"""How long each zone was at each level, stopped and blind."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from fulmen_core.alerts import Level
from fulmen_core.rules.policy import Zone
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.levels import LevelSpan, ZoneRecord, sheltering_before, zone_records

Unit = Literal["day", "month", "year"]


@dataclass(slots=True)
class Totals:
    """`seconds` add up to the time in which the zone existed. `silent_s` is a part of `unknown`.

    A stop counts where it began.
    """

    seconds: dict[Level, float] = field(default_factory=lambda: dict.fromkeys(Level, 0.0))
    silent_s: float = 0.0
    stopped_s: float = 0.0
    blind_s: float = 0.0
    stops: int = 0

    def add(self, span: LevelSpan, length_s: float) -> None:
        self.seconds[span.level] += length_s
        self.silent_s += length_s if span.silence else 0.0
        self.stopped_s += length_s if span.sheltering else 0.0
        self.blind_s += length_s if span.blind else 0.0


@dataclass(frozen=True)
class ZoneTotals:
    """`zone` has its last settings in the period, and `names` every name that it had, in turn."""

    id: str
    zone: Zone
    names: list[str]
    whole: Totals
    parts: list[Totals]


def totals(connection: Connection, site: str, edges_s: Sequence[float]) -> list[ZoneTotals]:
    """Each zone's totals from the first edge to the last, and between each edge and the next."""
    records = zone_records(connection, site, Period(edges_s[0], edges_s[-1]))
    return [totals_of(connection, site, record, edges_s) for record in records]


def totals_of(
    connection: Connection, site: str, record: ZoneRecord, edges_s: Sequence[float]
) -> ZoneTotals:
    stopped = sheltering_before(connection, site, record.id, edges_s[0])
    [whole] = _tally(record.spans, (edges_s[0], edges_s[-1]), stopped)
    names = list(dict.fromkeys(piece.value.name for piece in record.settings))
    return ZoneTotals(record.id, record.zone, names, whole, _tally(record.spans, edges_s, stopped))


def _tally(spans: Iterable[LevelSpan], edges_s: Sequence[float], stopped: bool) -> list[Totals]:
    """`stopped` says whether work had stopped before the first span. No silence ends a stop."""
    parts = [Totals() for _ in edges_s[1:]]
    for span in spans:
        index = bisect_right(edges_s, span.start_s) - 1
        if not span.silence:
            parts[index].stops += span.sheltering and not stopped
            stopped = span.sheltering
        while index < len(parts) and edges_s[index] < span.end_s:
            start_s, end_s = max(span.start_s, edges_s[index]), min(span.end_s, edges_s[index + 1])
            parts[index].add(span, end_s - start_s)
            index += 1
    return parts


def calendar_edges(period: Period, unit: Unit, time_zone: ZoneInfo) -> list[float]:
    """The period's start, each local midnight that begins a `unit` inside it, and its end."""
    day, edges_s = datetime.fromtimestamp(period.start_s, time_zone).date(), [period.start_s]
    while True:
        day = _next(day, unit)
        edge_s = datetime.combine(day, time(), time_zone).timestamp()
        if edge_s >= period.end_s:
            return [*edges_s, period.end_s]
        if edge_s > edges_s[-1]:
            edges_s.append(edge_s)


def _next(day: date, unit: Unit) -> date:
    if unit == "day":
        return day + timedelta(days=1)
    if unit == "month":
        return (day.replace(day=1) + timedelta(days=31)).replace(day=1)
    return date(day.year + 1, 1, 1)
