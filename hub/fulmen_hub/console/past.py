"""The site as it stood at a past moment, rebuilt from the store for the time slider."""

import functools
from dataclasses import replace

from sqlalchemy import Connection, bindparam, select

from fulmen_core.alerts import Level, Reason
from fulmen_core.clock import Instant, to_datetime
from fulmen_core.messages import Payload, Readings
from fulmen_core.quality import Quality
from fulmen_core.rules.mills import grace_s, mill_source
from fulmen_hub.actions import LONGEST_S, Desk
from fulmen_hub.config import HubConfig
from fulmen_hub.console import history
from fulmen_hub.console.history import SILENCE_S, Period
from fulmen_hub.console.picture import FLASH_MEMORY_S, Painter, Picture, Source
from fulmen_hub.console.status import ZoneStatus, zone_status
from fulmen_hub.locate.flashes import GATHER_S, Flash, FlashLocator, Sighting
from fulmen_hub.locate.kriging import FieldMap, Kriging
from fulmen_hub.mapping import kriging_for
from fulmen_hub.store import schema

_MOST_SIGHTINGS = 1000
_UNRECORDED = "No measurement is stored for this time"


class Moment(Payload):
    zones: list[ZoneStatus]
    picture: Picture


class Past:
    def __init__(self, config: HubConfig) -> None:
        self._config = config
        self._painter = Painter(config)

    def at(self, connection: Connection, time_s: float) -> Moment:
        config = self._config
        desk = self._desk(connection, time_s)
        sources = self._stations(connection, time_s, desk) | self._feeds(connection, time_s, desk)
        out = {name: s for name, s in desk.out_of_service_until_s.items() if s > time_s}
        field, flashes = self._field(sources, time_s), self._flashes(connection, time_s)
        # A hub that is down stores no change of level, so its last clear must not stand.
        recorded = any(source.heard for source in sources.values())
        zones = []
        for event in history.levels_before(connection, config, time_s + 0.001):
            zone = zone_status(config, event, earliest_clear=None)
            if zone.level is Level.CLEAR and not recorded:
                reason = Reason(rule="unrecorded", text=_UNRECORDED, source="console", config="")
                zone = zone_status(config, zone, level=Level.UNKNOWN, reasons=[reason])
            zones.append(zone)
        return Moment(
            zones=zones, picture=self._painter.paint(time_s, sources, out, field, flashes)
        )

    def _desk(self, connection: Connection, time_s: float) -> Desk:
        desk, period = Desk({}), Period(max(0.0, time_s - LONGEST_S["out_of_service"]), time_s)
        for known_s, action in history.actions(connection, self._config.site, period):
            list(desk.take(action, Instant(known_s, known_s)))
        return desk

    def _stations(self, connection: Connection, time_s: float, desk: Desk) -> dict[str, Source]:
        table = schema.readings
        latest = (
            select(table.c.observed_at, table.c.payload)
            .where(table.c.site == self._config.site, table.c.station == bindparam("name"))
            .where(table.c.observed_at.between(time_s - SILENCE_S, time_s))
            .order_by(table.c.observed_at.desc())
            .limit(1)
        )
        sources = {station.name: Source(covering=False) for station in self._config.stations}
        for name in self._config.mills:
            sources[name] = Source(covering=False, problems=["has no reading stored"])
            for observed_s, payload in connection.execute(latest, {"name": name}):
                block = Readings.model_validate_json(payload)
                current = time_s - observed_s <= grace_s(block.span_s)
                problem = block.problem if current else "was silent"
                if not desk.in_service(mill_source(name), time_s):
                    problem = "was out of service"
                believed = current and Quality.STUCK not in block.quality
                sources[name] = Source(
                    covering=problem is None,
                    problems=[problem] if problem else [],
                    heard=to_datetime(observed_s),
                    field_v_per_m=block.peak_v_per_m if believed else None,
                )
        return sources

    def _feeds(self, connection: Connection, time_s: float, desk: Desk) -> dict[str, Source]:
        config = self._config
        known = Period(time_s - history.longest_silence_s(config), time_s + 0.001)
        through = {
            one.feed: one.report.complete_through
            for one in history.strike_reports(connection, config.site, known)
            if one.report.complete_through
        }
        sources = {}
        for feed in config.strike_feeds:
            heard = through.get(feed.name)
            current = heard is not None and time_s - heard.timestamp() <= feed.grace_s
            covering = current and desk.in_service(feed.name, time_s)
            sources[feed.name] = Source(covering=covering, heard=heard)
        return sources

    @functools.cached_property
    def _kriging(self) -> Kriging:
        return kriging_for(self._config.mills)

    def _field(self, sources: dict[str, Source], time_s: float) -> FieldMap | None:
        fields = {k: v.field_v_per_m for k, v in sources.items() if v.field_v_per_m is not None}
        if not fields:
            return None
        made = self._kriging.update(fields, time_s)
        # The slider leaps about, so the track of an area means nothing here.
        return replace(made, threats=tuple(replace(one, motion=None) for one in made.threats))

    def _flashes(self, connection: Connection, time_s: float) -> list[Flash]:
        """The last few, which is all that the locator places in one step."""
        places = {station.name: station.place for station in self._config.stations}
        period = Period(time_s - FLASH_MEMORY_S, time_s)
        stored = history.detections(connection, self._config.site, period, None, _MOST_SIGHTINGS)
        locator = FlashLocator()
        locator.step(
            [
                Sighting(d.station, places[d.station], d, s)
                for s, d in stored
                if d.station in places
            ],
            time_s,
        )
        return locator.step((), time_s + GATHER_S)[1]
