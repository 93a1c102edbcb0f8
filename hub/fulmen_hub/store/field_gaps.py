"""When mills have no stored readings, and which readings are new, so that charts show both."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, Select, case, extract, func, select

from fulmen_core.messages import Readings
from fulmen_core.ranges import Span, between, join
from fulmen_core.rules.mills import grace_s
from fulmen_hub.store import schema

# Blocks come about a second apart, and SQLite compares times in whole seconds.
SHORTEST_GAP_S = 3.0
# The longest that a working mill's next block can take, and so how far round a period to look.
LONGEST_GRACE_S = 180.0
_MINUTE_S = 60.0


class FieldGaps(NamedTuple):
    of_all: list[Span]
    of_any: list[Span]


def field_gaps(
    connection: Connection, site: str, mills: Sequence[str], start_s: float, end_s: float
) -> FieldGaps:
    """The times in the period for which all of these mills, and any of them, have no reading."""
    each, together = defaultdict[str, list[Span]](list), list[Span]()
    for station, first_s, last_s in _runs(connection, site, mills, start_s, end_s):
        join(each[station], first_s, last_s, SHORTEST_GAP_S)
        join(together, first_s, last_s, SHORTEST_GAP_S)
    of_any: list[Span] = []
    for mill in mills:
        for gap in _between(each[mill], start_s, end_s):
            join(of_any, *gap, 0.0)
    return FieldGaps(_between(together, start_s, end_s), of_any)


def last_reading_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(schema.readings.c.id))) or 0


def earliest_stored_after(
    connection: Connection, site: str, station: str | None, reading_id: int
) -> float | None:
    """The time of the oldest reading that was stored later than that one, as in a backlog."""
    table = schema.readings
    wanted = table.c.site == site
    if station:
        wanted &= table.c.station == station
    # Only the id is in the WHERE, so that the database walks the few new rows and no other index.
    earliest = func.min(case((wanted, table.c.observed_at)), type_=schema.Time)
    found: float | None = connection.scalar(select(earliest).where(table.c.id > reading_id))
    return found


def _runs(
    connection: Connection, site: str, mills: Sequence[str], start_s: float, end_s: float
) -> Iterator[tuple[str, float, float]]:
    """Each mill's stretches of readings, whole or thinned to one a minute."""
    readings, minutes = schema.readings, schema.minutes

    def about_then(time: Column[float]) -> ColumnElement[bool]:
        near = time.between(max(0.0, start_s - LONGEST_GRACE_S), end_s + LONGEST_GRACE_S)
        return near & (time.table.c.site == site) & time.table.c.station.in_(mills)

    usable = about_then(readings.c.observed_at) & readings.c.peak_v_per_m.is_not(None)
    ends = _ends(readings.c.observed_at, usable, SHORTEST_GAP_S, readings.c.id).subquery()
    blocks = select(ends, readings.c.payload).join_from(ends, readings, ends.c.id == readings.c.id)
    first_s = 0.0
    for row in connection.execute(blocks.order_by(ends.c.station, ends.c.time, ends.c.id)):
        span_s = Readings.model_validate_json(row.payload).span_s
        if row.opens:
            first_s = row.time - span_s
        if row.closes:
            # The latest block leaves no gap until the next one is overdue.
            awaited = row.latest and end_s - row.time <= grace_s(span_s)
            yield row.station, first_s, max(end_s, row.time) if awaited else row.time
    thinned = _ends(minutes.c.start, about_then(minutes.c.start), _MINUTE_S)
    for row in connection.execute(thinned.order_by("station", "time")):
        first_s = row.time if row.opens else first_s
        if row.closes:
            yield row.station, first_s, row.time + _MINUTE_S


def _ends(
    time: Column[float], where: ColumnElement[bool], apart_s: float, *ties: Column[Any]
) -> Select[Any]:
    """The rows that open or close a station's run of rows no more than `apart_s` apart."""
    station, seconds = time.table.c.station, extract("epoch", time)
    before, after = (
        neighbour(seconds).over(partition_by=station, order_by=[time, *ties])
        for neighbour in (func.lag, func.lead)
    )
    rows = (
        select(
            station,
            time.label("time"),
            *ties,
            func.coalesce(seconds - before > apart_s, True).label("opens"),
            func.coalesce(after - seconds > apart_s, True).label("closes"),
            after.is_(None).label("latest"),
        )
        .where(where)
        .subquery()
    )
    return select(rows).where(rows.c.opens | rows.c.closes)


def _between(runs: Sequence[Span], start_s: float, end_s: float) -> list[Span]:
    return [(round(a, 1), round(b, 1)) for a, b in between(runs, start_s, end_s)]
