"""The site as it stood at a past moment, rebuilt from the store for the time slider."""

import functools
from dataclasses import replace

from sqlalchemy import Connection

from fulmen_core.alerts import Level, Reason
from fulmen_core.clock import Instant, to_datetime
from fulmen_core.messages import Payload
from fulmen_core.quality import Quality
from fulmen_core.rules.mills import grace_s, mill_source
from fulmen_hub.console.map_layers import FLASH_MEMORY_S, MapBuilder, MapLayers, SourceHealth
from fulmen_hub.console.status import ZoneStatus, zone_status
from fulmen_hub.decide.locate.flashes import GATHER_S, FlashLocator, Sighting
from fulmen_hub.decide.locate.kriging import Kriging, kriging_for
from fulmen_hub.decide.overrides import OperatorOverrides
from fulmen_hub.messages.actions import LONGEST_S
from fulmen_hub.messages.located import FieldMap, Flash
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store import history
from fulmen_hub.store.history import Period

_MOST_SIGHTINGS = 1000
_UNRECORDED = "No measurement is stored for this time"


class Moment(Payload):
    """The zones and the map at one past time. `picture` has the map's layers."""

    zones: list[ZoneStatus]
    picture: MapLayers


class MapHistory:
    def __init__(self, config: HubConfig) -> None:
        self._config = config
        self._builder = MapBuilder(config)

    def at(self, connection: Connection, time_s: float) -> Moment:
        config = self._config
        overrides = self._overrides(connection, time_s)
        sources = self._stations(connection, time_s, overrides) | self._feeds(
            connection, time_s, overrides
        )
        out = {name: s for name, s in overrides.out_of_service_until_s.items() if s > time_s}
        field, flashes = self._field(sources, time_s), self._flashes(connection, time_s)
        # A hub that is down stores no change of level, so its last clear must not be shown.
        recorded = any(source.heard for source in sources.values())
        zones = []
        for event in history.levels_before(connection, config, time_s + 0.001):
            zone = zone_status(config, event, earliest_clear=None)
            if zone.level is Level.CLEAR and not recorded:
                reason = Reason(rule="unrecorded", text=_UNRECORDED, source="console", config="")
                zone = zone_status(config, zone, level=Level.UNKNOWN, reasons=[reason])
            zones.append(zone)
        return Moment(
            zones=zones, picture=self._builder.build(time_s, sources, out, field, flashes)
        )

    def _overrides(self, connection: Connection, time_s: float) -> OperatorOverrides:
        overrides, period = (
            OperatorOverrides({}),
            Period(max(0.0, time_s - LONGEST_S["out_of_service"]), time_s),
        )
        for known_s, action in history.actions(connection, self._config.site, period):
            list(overrides.take(action, Instant(known_s, known_s)))
        return overrides

    def _stations(
        self, connection: Connection, time_s: float, overrides: OperatorOverrides
    ) -> dict[str, SourceHealth]:
        sources = {station.name: SourceHealth(covering=False) for station in self._config.stations}
        for name in self._config.mills:
            sources[name] = SourceHealth(covering=False, problems=["has no reading stored"])
            if last := history.last_block(connection, self._config.site, name, time_s):
                observed_s, block = last
                current = time_s - observed_s <= grace_s(block.span_s)
                problem = block.problem if current else "was silent"
                if not overrides.in_service(mill_source(name), time_s):
                    problem = "was out of service"
                believed = current and Quality.STUCK not in block.quality
                sources[name] = SourceHealth(
                    covering=problem is None,
                    problems=[problem] if problem else [],
                    heard=to_datetime(observed_s),
                    field_v_per_m=block.peak_v_per_m if believed else None,
                )
        return sources

    def _feeds(
        self, connection: Connection, time_s: float, overrides: OperatorOverrides
    ) -> dict[str, SourceHealth]:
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
            covering = current and overrides.in_service(feed.name, time_s)
            sources[feed.name] = SourceHealth(covering=covering, heard=heard)
        return sources

    @functools.cached_property
    def _kriging(self) -> Kriging:
        return kriging_for(self._config.mills)

    def _field(self, sources: dict[str, SourceHealth], time_s: float) -> FieldMap | None:
        fields = {k: v.field_v_per_m for k, v in sources.items() if v.field_v_per_m is not None}
        if not fields:
            return None
        made = self._kriging.update(fields, time_s)
        # The slider jumps in time, so an area's motion would be meaningless.
        return replace(made, threats=tuple(replace(one, motion=None) for one in made.threats))

    def _flashes(self, connection: Connection, time_s: float) -> list[Flash]:
        """The last few flashes, since the locator places only a few in one step."""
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
