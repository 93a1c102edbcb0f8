"""Storms: the times in which subscribers heard a watch or a warning."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from pydantic import Field
from sqlalchemy import Connection

from fulmen_core.alerts import Level
from fulmen_core.clock import to_datetime
from fulmen_core.messages import Payload
from fulmen_hub.store.history import Period
from fulmen_hub.store.queries import END_OF_TIME_S
from fulmen_hub.store.record.levels import LevelSpan, ZoneRecord, zone_records
from fulmen_hub.store.record.timeline import read_runs

# An alarm that is still on after a silence this short is the same storm, as at a restart.
LONGEST_BREAK_S = 300.0
_MARGIN_S = 6 * 3600.0

_Alarm = tuple[LevelSpan, ZoneRecord]


class StormZone(Payload):
    id: str
    name: str
    title: str | None
    level: Level = Field(description="The highest.")


class AlarmPeriod(Payload):
    """A time in which some zone was in watch or warning."""

    start: datetime
    end: datetime | None = Field(description="Null while it lasts.")
    level: Level = Field(description="The highest.")
    zones: list[str] = Field(description="Their names at the time.")
    zone_details: list[StormZone]
    cut_off: bool = Field(description="It ends because the hub fell silent, with no all-clear.")


def storms(connection: Connection, site: str, period: Period) -> list[AlarmPeriod]:
    """Each storm that the period touches, whole, and the newest first."""
    runs = read_runs(connection, site)
    running_s = runs[-1].through_s if runs and runs[-1].ending is None else None
    return [_storm(alarms, running_s) for alarms in reversed(_whole(connection, site, period))]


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


def _whole(connection: Connection, site: str, period: Period) -> list[list[_Alarm]]:
    margin_s = _MARGIN_S
    while True:
        wider = Period(
            max(0.0, period.start_s - margin_s), min(END_OF_TIME_S, period.end_s + margin_s)
        )
        touched = [
            alarms
            for alarms in _grouped(zone_records(connection, site, wider))
            if _start_s(alarms) < period.end_s and _end_s(alarms) > period.start_s
        ]
        reach_s = margin_s - LONGEST_BREAK_S
        if not touched or (
            _start_s(touched[0]) > period.start_s - reach_s
            and _end_s(touched[-1]) < period.end_s + reach_s
        ):
            return touched
        margin_s *= 4


def _grouped(records: Iterable[ZoneRecord]) -> list[list[_Alarm]]:
    """Each alarm reaches to its end, or over a short silence after which it is still on."""
    reaching = []
    for record in records:
        for index, span in enumerate(record.spans):
            if span.level.is_alarm:
                resumed = _resumed_after(record.spans, index)
                going_on = resumed is not None and resumed.level.is_alarm
                reaching.append(
                    (span, record, resumed.start_s if resumed and going_on else span.end_s)
                )
    groups: list[list[_Alarm]] = []
    through_s = -1.0
    for span, record, reach_s in sorted(reaching, key=lambda one: one[0].start_s):
        if span.start_s > through_s:
            groups.append([])
        groups[-1].append((span, record))
        through_s = max(through_s, reach_s)
    return groups


def _resumed_after(spans: Sequence[LevelSpan], index: int) -> LevelSpan | None:
    """The next span that was heard, unless a long silence comes first."""
    for later in range(index + 1, len(spans)):
        if spans[later].start_s - spans[index].end_s > LONGEST_BREAK_S:
            break
        if not spans[later].silence:
            return spans[later]
    return None


def _start_s(alarms: Sequence[_Alarm]) -> float:
    return alarms[0][0].start_s


def _end_s(alarms: Sequence[_Alarm]) -> float:
    return max(span.end_s for span, _ in alarms)


def _storm(alarms: Sequence[_Alarm], running_s: float | None) -> AlarmPeriod:
    end_s = _end_s(alarms)
    zones: dict[str, StormZone] = {}
    for span, record in alarms:
        zone = next(one.value for one in reversed(record.settings) if one.start_s < span.end_s)
        level = zones[record.id].level if record.id in zones else span.level
        level = max(level, span.level, key=lambda one: one.rank)
        zones[record.id] = StormZone(id=record.id, name=zone.name, title=zone.title, level=level)
    lasts = running_s is not None and end_s == Period.at(running_s).end_s
    following = (record.span_at(end_s) for span, record in alarms if span.end_s == end_s)
    silenced = any(span and span.silence for span in following)
    details = sorted(zones.values(), key=lambda one: one.name)
    return AlarmPeriod(
        start=to_datetime(_start_s(alarms)),
        end=None if lasts else to_datetime(end_s),
        level=max((one.level for one in details), key=lambda one: one.rank),
        zones=[one.name for one in details],
        zone_details=details,
        cut_off=silenced and not lasts,
    )
