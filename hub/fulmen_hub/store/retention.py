"""Thinning old data so that a hub runs for years.

Past `full_rate`, readings become one row a minute and routine inputs go. Everything around a zone,
from an hour before its watch or warning to an hour after it, is kept whole, for good. So are the
record, alerts and operators' actions. Age is the time that the hub has run since, so a wrong clock
deletes nothing.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Engine,
    bindparam,
    case,
    delete,
    func,
    literal,
    select,
)

from fulmen_core.clock import Instant
from fulmen_core.ranges import Span
from fulmen_hub.settings.hub import Retention
from fulmen_hub.store import schema
from fulmen_hub.store.batch import write_note
from fulmen_hub.store.database import insert
from fulmen_hub.store.history import Period
from fulmen_hub.store.kept_places import KeptPlaces
from fulmen_hub.store.queries import END_OF_TIME_S, read_checkpoint, read_note
from fulmen_hub.store.record.thinned import note_thinned
from fulmen_hub.store.run_log import DAY_S, RunLog, jumped
from fulmen_hub.store.strikes import in_tiles

# Each transaction thins this much time or this many messages, so that the writer never waits long.
SLICE_S, MOST_DELETED = 60.0, 30_000
LOG_EVERY_S = 60.0
_HOUR_S, _JOINED_S = 3600.0, 1800.0
_RUN_LOG, _THINNED = "run_log", "thinned_periods"
_PERIODS = TypeAdapter(list[Span])


def read_run_log(connection: Connection, site: str) -> RunLog | None:
    """None if there is none, or it is damaged."""
    try:
        return RunLog.model_validate_json(read_note(connection, site, _RUN_LOG) or "")
    except ValidationError:
        return None


def log_running(
    connection: Connection, site: str, logged: Instant | None, clocks: Iterable[Instant]
) -> Instant | None:
    """Adds the time since `logged` to the run log if that is due, and returns the new `logged`.

    Call it in the transaction that stores the rows dated by `clocks`, so that no crash can leave
    rows at times that the log does not have.
    """
    for now in clocks:
        if logged is None or jumped(logged, now) or now.mono_s - logged.mono_s >= LOG_EVERY_S:
            run_log = read_run_log(connection, site)
            run_log = run_log or RunLog.of_data(_stored_periods(connection, site))
            run_log = run_log.after(now.mono_s - (logged or now).mono_s, now.wall_s)
            write_note(connection, site, _RUN_LOG, run_log.model_dump_json())
            logged = now
    return logged


def thin(
    engine: Engine,
    site: str,
    retention: Retention,
    now_s: float,
    run_log: RunLog | None = None,
    stopped: Callable[[], bool] = lambda: False,
) -> None:
    """Thins the data that is not recent by `run_log`. With no log, `now_s` is taken on trust."""
    ages = run_log or RunLog().after(0.0, now_s)
    recent = ages.recent(retention.full_rate_s)

    def undone(connection: Connection) -> bool:
        """Rolls back deletions that may have met rows from after a jump of the clock."""
        if run_log and not run_log.accounts_for(read_run_log(connection, site)):
            connection.rollback()
            return True
        return False

    with engine.begin() as connection:
        saved = read_checkpoint(connection, site)
        # A clock that was set back writes new rows into periods that were thinned before.
        thinned = _outside([*_outside(_read_thinned(connection, site)), *recent])
        write_note(connection, site, _THINNED, _PERIODS.dump_json(thinned).decode())
        for span in _outside(recent):
            _delete(connection, site, schema.set_aside.c.known_at, Period(*span))
        for span in _outside(ages.recent(retention.summaries_s)):
            _discard_minutes(connection, site, Period(*span))
        if undone(connection):
            return
    for from_s, end_s in _outside([*thinned, *recent]):
        through_s, kept, summarised_s = from_s, None, None
        while True:
            with engine.begin() as connection:
                first_s = _next_slice(connection, site, through_s)
                if first_s is None or first_s + SLICE_S > end_s:
                    break
                # Minutes with nothing in them do not split a thinned period in two.
                joined_s = through_s if first_s - through_s <= _JOINED_S else first_s
                if kept is None or first_s >= kept.period.end_s:
                    ahead = Period(first_s, min(end_s, first_s + DAY_S))
                    kept = KeptPlaces(connection, site, ahead, saved, now_s)
                if first_s != summarised_s:
                    _summarise(connection, site, summarised_s := first_s)
                period, done = Period(first_s, first_s + SLICE_S), True
                if (tiles := kept.tiles(period)) == set():
                    done = _discard(connection, site, Period(joined_s, period.end_s))
                elif tiles:
                    done = _discard_distant(connection, site, period, tiles, kept)
                if done:
                    through_s = period.end_s
                    thinned = _outside(_outside([*thinned, (from_s, through_s)]))
                    write_note(connection, site, _THINNED, _PERIODS.dump_json(thinned).decode())
                if undone(connection):
                    return
            if stopped():
                return


def _outside(periods: Iterable[Span]) -> list[Span]:
    """The whole slices that none of `periods` touches, in order."""
    found, from_s = [], 0.0
    for start_s, end_s in [*sorted(periods), (END_OF_TIME_S, END_OF_TIME_S)]:
        until_s = min(start_s, END_OF_TIME_S) // SLICE_S * SLICE_S
        if from_s < until_s:
            found.append((from_s, until_s))
        from_s = max(from_s, -(-end_s // SLICE_S) * SLICE_S)
    return found


def _read_thinned(connection: Connection, site: str) -> list[Span]:
    try:
        return _PERIODS.validate_json(read_note(connection, site, _THINNED) or "[]")
    except ValidationError:
        return []


def _stored_periods(connection: Connection, site: str) -> Iterator[Span]:
    """The unbroken runs of data, from the first hour of each to the start of its last."""
    for time in (schema.minutes.c.start, schema.set_aside.c.known_at):
        if last_s := connection.scalar(select(func.max(time)).where(time.table.c.site == site)):
            yield last_s, last_s
    first_s = hour_s = _next_slice(connection, site, 0.0)
    while first_s is not None and hour_s is not None:
        next_s = _next_slice(connection, site, hour_s + _HOUR_S)
        if next_s is None or next_s > hour_s + 2 * _HOUR_S:
            yield first_s, hour_s
            first_s = next_s
        hour_s = next_s


def _next_slice(connection: Connection, site: str, from_s: float) -> float | None:
    readings, detections, inputs = schema.readings, schema.detections, schema.inputs
    searches = [
        (readings.c.observed_at, [readings.c.site == site]),
        (detections.c.observed_at, [detections.c.site == site]),
        (schema.strikes.c.known_at, [schema.strikes.c.site == site]),
        (inputs.c.known_at, [inputs.c.site == site, inputs.c.kind == "strikes"]),
        (inputs.c.known_at, [inputs.c.site == site, inputs.c.kind == "forecast"]),
    ]
    firsts = [
        connection.scalar(select(func.min(column)).where(*where, column >= from_s))
        for column, where in searches
    ]
    found = [first for first in firsts if first is not None]
    return float(min(found) // SLICE_S * SLICE_S) if found else None


def _summarise(connection: Connection, site: str, start_s: float) -> None:
    table = schema.readings
    peak, mean = table.c.peak_v_per_m, table.c.mean_v_per_m
    strongest = case((func.max(peak) >= -func.min(peak), func.max(peak)), else_=func.min(peak))
    # Grouped by the bare column, SQLite would read the whole index by station for its order.
    station = func.trim(table.c.station)
    start = literal(start_s, schema.Time)
    query = (
        select(literal(site), station, start, func.count(), func.avg(mean), strongest)
        .where(table.c.site == site, Period(start_s, start_s + SLICE_S).holds(table.c.observed_at))
        .where(mean.is_not(None), peak.is_not(None))
        .group_by(station)
    )
    new = insert(connection.dialect.name, schema.minutes).from_select(
        schema.minutes.c.keys(), query
    )
    # A wrong clock may have been at this minute before, or a part of it may be thinned already.
    connection.execute(
        new.on_conflict_do_update(
            index_elements=["site", "station", "start"],
            set_={name: new.excluded[name] for name in ("blocks", "mean_v_per_m", "peak_v_per_m")},
            where=new.excluded.blocks >= schema.minutes.c.blocks,
        )
    )


def _discard(connection: Connection, site: str, period: Period) -> bool:
    """Returns False if messages are left for another transaction."""
    inputs, first_s = schema.inputs, _first_fell_s(connection, site, period)
    _delete(connection, site, schema.strikes.c.known_at, period)
    messages = _delete_messages(connection, site, period)
    _delete(connection, site, inputs.c.known_at, period, inputs.c.kind.in_(["strikes", "forecast"]))
    note_thinned(connection, site, "detail", Period(first_s, period.end_s))
    return messages < MOST_DELETED


def _discard_distant(
    connection: Connection, site: str, period: Period, tiles: set[int], kept: KeptPlaces
) -> bool:
    """Deletes the strikes, the stations' messages and the zones' forecasts outside `tiles`."""
    inputs, outside = schema.inputs, ~in_tiles(tiles)
    first_s = _first_fell_s(connection, site, period, outside)
    deleted = _delete(connection, site, schema.strikes.c.known_at, period, outside)
    stations, zones = kept.outside(tiles)
    messages = _delete_messages(connection, site, period, stations) if stations else 0
    forecasts = select(inputs.c.id, inputs.c.payload).where(
        inputs.c.site == site, inputs.c.kind == "forecast", period.holds(inputs.c.known_at)
    )
    rows = connection.execute(forecasts) if zones else ()
    if far := [{"row": row} for row, payload in rows if json.loads(payload)["zone"] in zones]:
        connection.execute(delete(inputs).where(inputs.c.id == bindparam("row")), far)
    if deleted or messages or far:
        note_thinned(connection, site, "distant", Period(first_s, period.end_s))
    return messages < MOST_DELETED


def _delete_messages(
    connection: Connection, site: str, period: Period, stations: Collection[str] | None = None
) -> int:
    """Deletes `MOST_DELETED` at most, of these stations or of all. A minute may have 300,000."""
    count = 0
    for table in (schema.readings, schema.detections):
        ids = select(table.c.id).where(table.c.site == site, period.holds(table.c.observed_at))
        ids = ids if stations is None else ids.where(table.c.station.in_(stations))
        some = ids.limit(MOST_DELETED - count)
        count += connection.execute(delete(table).where(table.c.id.in_(some))).rowcount
    return count


def _first_fell_s(
    connection: Connection, site: str, known: Period, *where: ColumnElement[bool]
) -> float:
    """A strike may have fallen long before it was known."""
    table = schema.strikes
    query = select(table.c.minute).where(
        table.c.site == site, known.holds(table.c.known_at), *where
    )
    return min([known.start_s, *(60.0 * minute for minute in connection.scalars(query))])


def _discard_minutes(connection: Connection, site: str, period: Period) -> None:
    start = schema.minutes.c.start
    query = select(func.min(start), func.max(start))
    first_s, last_s = connection.execute(
        query.where(start.table.c.site == site, period.holds(start))
    ).one()
    if first_s is not None:
        _delete(connection, site, start, period)
        note_thinned(connection, site, "minutes", Period(first_s, last_s + SLICE_S))


def _delete(
    connection: Connection,
    site: str,
    time: Column[float],
    period: Period,
    *where: ColumnElement[bool],
) -> int:
    rows = delete(time.table).where(time.table.c.site == site, period.holds(time), *where)
    return connection.execute(rows).rowcount
