"""How long each zone was at each level, stopped and blind."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
from sqlalchemy import Connection

from fulmen_core.alerts import Level
from fulmen_core.geometry import Floats
from fulmen_core.rules.policy import Zone
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.levels import (
    Wanted,
    ZoneRecord,
    each_zone_record,
)

Unit = Literal["day", "month", "year"]
_LEVELS = tuple(Level)


@dataclass(frozen=True, slots=True)
class Totals:
    """`seconds` add up to the time in which the zone existed. `silent_s` is a part of `unknown`.

    A stop counts where it began.
    """

    seconds: dict[Level, float]
    silent_s: float
    stopped_s: float
    blind_s: float
    stops: int

    @classmethod
    def of(cls, figures: Sequence[float]) -> "Totals":
        *seconds, silent_s, stopped_s, blind_s, stops = figures
        return cls(
            dict(zip(_LEVELS, seconds, strict=True)), silent_s, stopped_s, blind_s, int(stops)
        )


@dataclass(frozen=True)
class ZoneTotals:
    """`zone` has its last settings in the period, and `names` every name that it had, in turn.

    `figures` has a row for each part of the period, in the order of the fields of `Totals`.
    """

    id: str
    zone: Zone
    names: list[str]
    figures: Floats

    @property
    def whole(self) -> Totals:
        return Totals.of(self.figures.sum(axis=0).tolist())

    @property
    def parts(self) -> list[Totals]:
        return list(map(Totals.of, self.figures.tolist()))


def totals(
    connection: Connection, site: str, edges_s: Sequence[float], wanted: Wanted = None
) -> list[ZoneTotals]:
    """Each zone's totals from the first edge to the last, and between each edge and the next."""
    records = each_zone_record(connection, site, Period(edges_s[0], edges_s[-1]), wanted)
    return [totals_of(record, edges_s) for record in records]


def totals_of(record: ZoneRecord, edges_s: Sequence[float]) -> ZoneTotals:
    names = list(dict.fromkeys(piece.value.name for piece in record.settings))
    return ZoneTotals(record.id, record.zone, names, _tally(record, edges_s))


def _tally(record: ZoneRecord, edges_s: Sequence[float]) -> Floats:
    figures = np.zeros((len(edges_s) - 1, len(_LEVELS) + 4))
    if not record.spans:
        return figures
    starts_s, ends_s, levels, covered, sheltering, silences, _ = zip(*record.spans, strict=True)
    began_s = np.array(starts_s)
    silent = np.fromiter(map(bool, silences), bool)
    at_level = np.fromiter(map(_LEVELS.index, levels), int) == np.arange(len(_LEVELS))[:, None]
    # An alarm outranks `unknown`, and so can hide that nothing was watching.
    blind = at_level[_LEVELS.index(Level.UNKNOWN)] | ~np.array(covered)
    counted, lengths_s = np.vstack([at_level, silent, sheltering, blind]).T, ends_s - began_s
    # Each figure up to each edge: that of the spans before the one at the edge, and a part of it.
    edges = np.array(edges_s)
    before_s = np.vstack([np.zeros_like(counted[:1]), counted * lengths_s[:, None]]).cumsum(axis=0)
    current = (began_s.searchsorted(edges, "right") - 1).clip(0)
    into_s = (edges - began_s[current]).clip(0, lengths_s[current])
    figures[:, :-1] = np.diff(before_s[current] + counted[current] * into_s[:, None], axis=0)
    figures[:, -1] = np.diff(np.searchsorted(record.stops_s, edges))
    return figures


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
