"""Thinning old data so that a hub runs for years.

Past `full_rate`, readings become one row a minute and routine inputs go. Everything from an hour
before a watch or warning to an hour after it is kept whole, for good, and so are alerts and
operators' actions.
"""

import threading
from collections import defaultdict
from collections.abc import Callable
from statistics import fmean
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Engine, delete, func, select

from fulmen_core.alerts import Level
from fulmen_hub.config import Retention
from fulmen_hub.inputs import Snapshot
from fulmen_hub.store import schema
from fulmen_hub.store.batch import write_note
from fulmen_hub.store.database import insert
from fulmen_hub.store.queries import read_note, read_snapshot

if TYPE_CHECKING:
    from fulmen_hub.hub import Hub

AROUND_ALARM_S = 3600.0
EVERY_S = 600.0
# One transaction's share, so that the writer never waits long.
SLICE_S = 60.0
_THINNED = "thinned_through"


def run(hub: "Hub", stop: threading.Event) -> None:
    started = hub.clock()
    while not stop.wait(EVERY_S):
        # A clock that jumps ahead must not make last night's readings look old.
        now = hub.clock()
        now_s = min(now.wall_s, started.wall_of(now.mono_s))
        if hub.store_opened.is_set():
            thin(hub.engine, hub.config.site, hub.config.retention, now_s, lambda: stop.wait(0.01))


def thin(
    engine: Engine,
    site: str,
    retention: Retention,
    now_s: float,
    stopped: Callable[[], bool] = lambda: False,
) -> None:
    with engine.begin() as connection:
        through_s = float(read_note(connection, site, _THINNED) or 0.0)
        saved = read_snapshot(connection, site)
        minutes, set_aside = schema.minutes, schema.set_aside
        expired = minutes.c.start < max(0.0, now_s - retention.summaries_s)
        connection.execute(delete(minutes).where(minutes.c.site == site, expired))
        old = set_aside.c.known_at < now_s - retention.full_rate_s
        connection.execute(delete(set_aside).where(set_aside.c.site == site, old))
    while not stopped():
        with engine.begin() as connection:
            start_s = _next_slice(connection, site, through_s)
            if start_s is None or start_s + SLICE_S > now_s - retention.full_rate_s:
                return
            through_s = start_s + SLICE_S
            _summarise(connection, site, start_s)
            if not _near_alarm(connection, site, start_s, saved):
                _discard(connection, site, start_s)
            write_note(connection, site, _THINNED, repr(through_s))


def _next_slice(connection: Connection, site: str, from_s: float) -> float | None:
    readings, detections, inputs = schema.readings, schema.detections, schema.inputs
    searches = [
        (readings.c.observed_at, [readings.c.site == site]),
        (detections.c.observed_at, [detections.c.site == site]),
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
    query = select(table.c.station, table.c.mean_v_per_m, table.c.peak_v_per_m).where(
        table.c.site == site,
        table.c.observed_at >= start_s,
        table.c.observed_at < start_s + SLICE_S,
        table.c.mean_v_per_m.is_not(None),
        table.c.peak_v_per_m.is_not(None),
    )
    blocks = defaultdict(list)
    for station, mean, peak in connection.execute(query):
        blocks[station].append((mean, peak))
    rows = [
        {
            "site": site,
            "station": station,
            "start": start_s,
            "blocks": len(values),
            "mean_v_per_m": fmean(mean for mean, _ in values),
            "peak_v_per_m": max((peak for _, peak in values), key=abs),
        }
        for station, values in blocks.items()
    ]
    if rows:
        connection.execute(insert(connection, schema.minutes).on_conflict_do_nothing(), rows)


def _near_alarm(connection: Connection, site: str, start_s: float, saved: Snapshot | None) -> bool:
    alerts = schema.alerts
    from_s, to_s = start_s - AROUND_ALARM_S, start_s + SLICE_S + AROUND_ALARM_S
    for zone in connection.scalars(
        select(alerts.c.zone).where(alerts.c.site == site).distinct()
    ).all():
        levels = select(alerts.c.level).where(alerts.c.site == site, alerts.c.zone == zone)
        later = levels.where(alerts.c.time >= from_s).limit(1)
        # A zone that left the config during an alarm never ends it.
        if saved and zone not in saved.zones and not connection.scalar(later):
            continue
        before = levels.where(alerts.c.time < from_s).order_by(alerts.c.time.desc()).limit(1)
        during = levels.where(alerts.c.time.between(from_s, to_s))
        if any(
            Level(level).is_alarm
            for query in (before, during)
            for level in connection.scalars(query)
        ):
            return True
    return False


def _discard(connection: Connection, site: str, start_s: float) -> None:
    for table, time in (
        (schema.readings, schema.readings.c.observed_at),
        (schema.detections, schema.detections.c.observed_at),
        (schema.inputs, schema.inputs.c.known_at),
    ):
        doomed = delete(table).where(
            table.c.site == site, time >= start_s, time < start_s + SLICE_S
        )
        if table is schema.inputs:
            doomed = doomed.where(table.c.kind.in_(["strikes", "forecast"]))
        connection.execute(doomed)
