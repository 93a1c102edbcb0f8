"""Storms: the times in which subscribers heard a watch or a warning."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from pydantic import Field
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sqlalchemy import Connection

from fulmen_core.alerts import Level
from fulmen_core.clock import to_datetime
from fulmen_core.messages import Payload
from fulmen_hub.store.history import Period
from fulmen_hub.store.queries import END_OF_TIME_S
from fulmen_hub.store.record.levels import (
    LevelSpan,
    Wanted,
    ZoneRecord,
    each_zone_record,
)
from fulmen_hub.store.record.timeline import read_runs
from fulmen_hub.store.strikes import tile_of, tiles_around

# An alarm that is still on after a silence this short is the same storm, as at a restart.
LONGEST_BREAK_S = 300.0
_MARGIN_S = 6 * 3600.0


class StormZone(Payload):
    id: str
    name: str
    title: str | None
    level: Level = Field(description="The highest.")


class AlarmPeriod(Payload):
    """A time in which some zone was in watch or warning. Zones far apart have their own."""

    start: datetime
    end: datetime | None = Field(description="Null while it lasts.")
    level: Level = Field(description="The highest.")
    zones: list[str] = Field(description="Their names at the time.")
    zone_details: list[StormZone]
    cut_off: bool = Field(description="It ends because the hub fell silent, with no all-clear.")


class _Alarm(NamedTuple):
    """One zone's unbroken time in watch and warning. `silenced` if the hub's silence ended it."""

    start_s: float
    end_s: float
    zone: StormZone
    tile: int
    around: frozenset[int]
    silenced: bool


def storms(
    connection: Connection, site: str, period: Period, wanted: Wanted = None
) -> list[AlarmPeriod]:
    """Each storm that the period touches, whole, and the newest first."""
    runs = read_runs(connection, site)
    running_s = runs[-1].through_s if runs and runs[-1].ending is None else None
    return [
        _storm(alarms, running_s) for alarms in reversed(_whole(connection, site, period, wanted))
    ]


def stop_began_s(record: ZoneRecord, time_s: float) -> float | None:
    """Since when a zone's subscribers had been told to stop work, if they were at that time."""
    current = record.span_at(time_s)
    if not (current and current.sheltering):
        return None
    began_s = current.start_s
    for span in reversed(record.spans):
        if span.start_s < began_s and not span.silence:
            if not span.sheltering or began_s - span.end_s > LONGEST_BREAK_S:
                break
            began_s = span.start_s
    return began_s


def _whole(connection: Connection, site: str, period: Period, wanted: Wanted) -> list[list[_Alarm]]:
    margin_s = _MARGIN_S
    while True:
        wider = Period(
            max(0.0, period.start_s - margin_s), min(END_OF_TIME_S, period.end_s + margin_s)
        )
        touched = [
            alarms
            for alarms in _grouped(each_zone_record(connection, site, wider, wanted))
            if _start_s(alarms) < period.end_s and _end_s(alarms) > period.start_s
        ]
        reach_s = margin_s - LONGEST_BREAK_S
        if not touched or (
            _start_s(touched[0]) > period.start_s - reach_s
            and max(map(_end_s, touched)) < period.end_s + reach_s
        ):
            return touched
        margin_s *= 4


def _grouped(records: Iterable[ZoneRecord]) -> list[list[_Alarm]]:
    """Alarms are one storm while they overlap in time, and lie in each other's records."""
    alarms = sorted((one for record in records for one in _alarms(record)), key=itemgetter(0))
    links = [(0, 0)]
    # In each tile, the alarm that goes on longest.
    longest: dict[int, int] = {}
    for number, alarm in enumerate(alarms):
        going_on = {
            tile: longest[tile]
            for tile in alarm.around & longest.keys()
            if alarms[longest[tile]].end_s >= alarm.start_s
        }
        links += ((number, other) for other in going_on.values())
        if alarm.end_s >= alarms[going_on.get(alarm.tile, number)].end_s:
            longest[alarm.tile] = number
    size = len(alarms) + 1
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(size, size))
    groups = defaultdict[int, list[_Alarm]](list)
    for alarm, group in zip(alarms, connected_components(graph)[1].tolist(), strict=False):
        groups[group].append(alarm)
    return list(groups.values())


def _alarms(record: ZoneRecord) -> Iterator[_Alarm]:
    """An alarm goes on over a short silence after which it is still on."""
    spans, start_s, level = record.spans, None, Level.WATCH
    centre, around = record.zone.centre, frozenset(tiles_around([record.zone]))
    tile = int(tile_of(centre.lat, centre.lon))
    for index, span in enumerate(spans):
        if span.level not in (Level.WATCH, Level.WARNING):
            continue
        start_s = span.start_s if start_s is None else start_s
        level = span.level if span.level is Level.WARNING else level
        resumed = _resumed_after(spans, index)
        if not (resumed and resumed.level in (Level.WATCH, Level.WARNING)):
            then = next(one.value for one in reversed(record.settings) if one.start_s < span.end_s)
            silenced = any(
                one.silence and one.start_s == span.end_s for one in spans[index + 1 : index + 2]
            )
            zone = _storm_zone(record.id, then.name, then.title, level)
            yield _Alarm(start_s, span.end_s, zone, tile, around, silenced)
            start_s, level = None, Level.WATCH


@lru_cache(maxsize=100)
def _storm_zone(key: str, name: str, title: str | None, level: Level) -> StormZone:
    return StormZone(id=key, name=name, title=title, level=level)


def _resumed_after(spans: Sequence[LevelSpan], index: int) -> LevelSpan | None:
    """The next span that was heard, unless a long silence comes first."""
    for later in range(index + 1, len(spans)):
        if spans[later].start_s - spans[index].end_s > LONGEST_BREAK_S:
            break
        if not spans[later].silence:
            return spans[later]
    return None


def _start_s(alarms: Sequence[_Alarm]) -> float:
    return alarms[0].start_s


def _end_s(alarms: Sequence[_Alarm]) -> float:
    return max(alarm.end_s for alarm in alarms)


def _storm(alarms: Sequence[_Alarm], running_s: float | None) -> AlarmPeriod:
    end_s = _end_s(alarms)
    zones: dict[str, StormZone] = {}
    for zone in (alarm.zone for alarm in alarms):
        warned = zone.id in zones and zones[zone.id].level is Level.WARNING
        zones[zone.id] = (
            _storm_zone(zone.id, zone.name, zone.title, Level.WARNING) if warned else zone
        )
    lasts = running_s is not None and end_s == Period.at(running_s).end_s
    silenced = any(alarm.silenced for alarm in alarms if alarm.end_s == end_s)
    details = sorted(zones.values(), key=lambda one: one.name)
    return AlarmPeriod(
        start=to_datetime(_start_s(alarms)),
        end=None if lasts else to_datetime(end_s),
        level=max((one.level for one in details), key=lambda one: one.rank),
        zones=[one.name for one in details],
        zone_details=details,
        cut_off=silenced and not lasts,
    )
