"""Where and when old data is kept for good: around each zone's watches and warnings."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select

from fulmen_core.alerts import Level
from fulmen_core.geometry import Place
from fulmen_core.rules.policy import Zone
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.store import schema
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.levels import each_zone_record
from fulmen_hub.store.record.setups import Setup, setups
from fulmen_hub.store.record.timeline import Piece, united
from fulmen_hub.store.run_log import DAY_S
from fulmen_hub.store.strikes import tile_of, tiles_around

AROUND_ALARM_S = 3600.0
# How long an alarm is taken to have lasted when no alert ends it.
UNENDED_ALARM_S = 12 * 3600.0

_ALERTS = schema.alerts.c
_OF_ZONE = select(_ALERTS.time, _ALERTS.level).where(
    _ALERTS.site == bindparam("site"), _ALERTS.zone == bindparam("zone")
)
_BEFORE = _OF_ZONE.where(_ALERTS.time < bindparam("start_s")).order_by(_ALERTS.time.desc()).limit(1)
_ONWARDS = _OF_ZONE.where(_ALERTS.time.between(bindparam("start_s"), bindparam("end_s")))
_ONWARDS = _ONWARDS.order_by(_ALERTS.time)


class KeptPlaces:
    """Reads the alarms around `period` once, and then answers for any part of it."""

    def __init__(
        self,
        connection: Connection,
        site: str,
        period: Period,
        saved: Checkpoint | None,
        now_s: float,
    ) -> None:
        self.period = period
        wider = Period(max(0.0, period.start_s - AROUND_ALARM_S), period.end_s + AROUND_ALARM_S)
        in_force = setups(connection, site, wider)
        # A name may have had several places in the period.
        zones = defaultdict[str, dict[int, Zone]](dict)
        self._stations = defaultdict[str, set[int]](set)
        for setup in in_force:
            for zone in setup.zones.values():
                zones[zone.name][id(zone)] = zone
            for station in setup.sources.stations if setup.sources else ():
                self._stations[station.name].add(_tile(station.place))
        self._zones = {k: {_tile(one.centre) for one in v.values()} for k, v in zones.items()}
        # Alerts alone miss an alarm that went on under a new name, and the record one that no
        # subscriber heard.
        self._alarms: list[Piece[str]] = united(
            [
                *_heard(connection, site, wider),
                *_decided(connection, site, wider, in_force, saved, now_s),
            ]
        )
        names = {alarm.value for alarm in self._alarms} & zones.keys()
        self._around = {name: tiles_around(zones[name].values()) for name in names}

    def tiles(self, part: Period) -> set[int] | None:
        """The tiles whose data of that time is kept. None stands for all."""
        from_s, to_s = part.start_s - AROUND_ALARM_S, part.end_s + AROUND_ALARM_S
        names = {
            name for start_s, end_s, name in self._alarms if start_s <= to_s and end_s >= from_s
        }
        if not names <= self._around.keys():
            return None
        return set().union(*(self._around[name] for name in names))

    def outside(self, tiles: set[int]) -> tuple[set[str], set[str]]:
        """The names of the stations, and of the zones, that are known to lie outside them."""
        stations, zones = (
            {name for name, at in places.items() if at.isdisjoint(tiles)}
            for places in (self._stations, self._zones)
        )
        return stations, zones


def _tile(place: Place) -> int:
    return int(tile_of(place.lat, place.lon))


def _heard(connection: Connection, site: str, period: Period) -> Iterator[tuple[float, float, str]]:
    for record in each_zone_record(connection, site, period):
        names = {piece.value.name for piece in record.settings}
        for span in (span for span in record.spans if span.level.is_alarm):
            yield from ((span.start_s, span.end_s, name) for name in names)


def _decided(
    connection: Connection,
    site: str,
    period: Period,
    in_force: Sequence[Setup],
    saved: Checkpoint | None,
    now_s: float,
) -> Iterator[tuple[float, float, str]]:
    present = [(one.start_s, {zone.name for zone in one.zones.values()}) for one in in_force]
    for name in connection.scalars(
        select(_ALERTS.zone).where(_ALERTS.site == site).distinct()
    ).all():
        keys = {"site": site, "zone": name, "start_s": period.start_s}
        alerts: list[Any] = [
            *connection.execute(_BEFORE, keys),
            *connection.execute(_ONWARDS, keys | {"end_s": period.end_s}),
        ]
        for (start_s, level), later in zip(alerts, [*alerts[1:], None], strict=False):
            if not Level(level).is_alarm:
                continue
            after = {"start_s": period.end_s, "end_s": max(now_s, period.end_s + 7 * DAY_S)}
            ending = later or connection.execute(_ONWARDS.limit(1), keys | after).first()
            # No alert ends an alarm whose zone went or was renamed, nor one under a wrong clock.
            over = saved and not (name in saved.zones and saved.zones[name].level.is_alarm)
            end_s = ending.time if ending else start_s + UNENDED_ALARM_S if over else math.inf
            without_s = (at_s for at_s, names in present if at_s > start_s and name not in names)
            gone_s = next(without_s, math.inf)
            if end_s >= period.start_s and gone_s > period.start_s:
                yield start_s, min(end_s, gone_s), name
