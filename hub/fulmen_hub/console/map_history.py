"""The site as it stood at a past moment, read from the store for the time slider."""

import functools
from collections.abc import Mapping
from dataclasses import replace

from pydantic import Field
from sqlalchemy import Connection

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
from fulmen_hub.messages.record import Silence
from fulmen_hub.settings.hub import HubConfig, Station
from fulmen_hub.store import history
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.levels import Wanted
from fulmen_hub.store.record.moments import ZoneMoment, moment_at
from fulmen_hub.store.record.thinned import thinned

_MOST_SIGHTINGS = 1000
# Each mill's reading takes a query, so a larger site's past map has no field.
_MOST_MILLS_READ = 500
_UNRECORDED = "is not on record for this time"


class PastZone(ZoneStatus):
    id: str = Field(description="It stays the same when the zone is renamed.")
    title: str | None
    silence: Silence | None = Field(description="Why subscribers had no valid state, if so.")
    covered_by: list[str] = Field(description="The zone's sources that were covering.")


class Moment(Payload):
    """The zones and the map at one past time. `picture` has the map's layers."""

    zones: list[PastZone]
    picture: MapLayers
    stations: list[Station]
    thinned: bool = Field(description="The strikes and readings of that time have been deleted.")


class MapHistory:
    def __init__(self) -> None:
        self._map: _PastMap | None = None

    def at(
        self, connection: Connection, today: HubConfig, time_s: float, wanted: Wanted = None
    ) -> Moment:
        moment = moment_at(connection, today.site, time_s, wanted)
        config = moment.setup.applied_to(today) if moment.setup else today
        if self._map is None or self._map.config != config:
            self._map = _PastMap(config)
        return Moment(
            zones=[_past_zone(config, one) for one in moment.zones],
            picture=self._map.at(connection, time_s, moment.problems),
            stations=config.stations,
            thinned=bool(thinned(connection, config.site, Period.at(time_s))),
        )


def _past_zone(config: HubConfig, one: ZoneMoment) -> PastZone:
    status = zone_status(config, one.state, earliest_clear=None)
    then = {
        "title": one.zone.title,
        "group": one.zone.group,
        "silence": one.silence,
        "covered_by": one.covered_by,
    }
    return PastZone.model_validate(dict(status) | then | {"id": one.id})


class _PastMap:
    """The map under one set of zones and sources."""

    def __init__(self, config: HubConfig) -> None:
        self.config = config
        self._builder = MapBuilder(config)

    def at(
        self, connection: Connection, time_s: float, problems: Mapping[str, str | None]
    ) -> MapLayers:
        sources = self._stations(connection, time_s, problems) | self._feeds(
            connection, time_s, problems
        )
        until_s = self._overrides(connection, time_s).out_of_service_until_s
        out = {name: end_s for name, end_s in until_s.items() if end_s > time_s}
        field, flashes = self._field(sources, time_s), self._flashes(connection, time_s)
        return self._builder.build(time_s, sources, out, field, flashes)

    def _overrides(self, connection: Connection, time_s: float) -> OperatorOverrides:
        overrides, period = (
            OperatorOverrides({}),
            Period(max(0.0, time_s - LONGEST_S["out_of_service"]), time_s),
        )
        for known_s, action in history.actions(connection, self.config.site, period):
            list(overrides.take(action, Instant(known_s, known_s)))
        return overrides

    def _stations(
        self, connection: Connection, time_s: float, problems: Mapping[str, str | None]
    ) -> dict[str, SourceHealth]:
        sources = {station.name: SourceHealth(covering=False) for station in self.config.stations}
        site, mills = self.config.site, self.config.mills
        for name in mills:
            heard_s = field = None
            few = len(mills) <= _MOST_MILLS_READ
            if few and (last := history.last_block(connection, site, name, time_s)):
                heard_s, block = last
                if time_s - heard_s <= grace_s(block.span_s) and Quality.STUCK not in block.quality:
                    field = block.peak_v_per_m
            sources[name] = _health(problems, mill_source(name), heard_s, field)
        return sources

    def _feeds(
        self, connection: Connection, time_s: float, problems: Mapping[str, str | None]
    ) -> dict[str, SourceHealth]:
        known = Period(time_s - history.SILENCE_S, Period.at(time_s).end_s)
        heard_s = {
            one.feed: one.span[1]
            for one in history.strike_reports(connection, self.config.site, known)
            if one.span
        }
        names = (feed.name for feed in self.config.strike_feeds)
        return {name: _health(problems, name, heard_s.get(name)) for name in names}

    @functools.cached_property
    def _kriging(self) -> Kriging:
        return kriging_for(self.config.mills)

    def _field(self, sources: dict[str, SourceHealth], time_s: float) -> FieldMap | None:
        fields = {k: v.field_v_per_m for k, v in sources.items() if v.field_v_per_m is not None}
        if not fields:
            return None
        made = self._kriging.update(fields, time_s)
        # The slider jumps in time, so an area's motion would be meaningless.
        return replace(made, threats=tuple(replace(one, motion=None) for one in made.threats))

    def _flashes(self, connection: Connection, time_s: float) -> list[Flash]:
        """The last few flashes, since the locator places only a few in one step."""
        places = {station.name: station.place for station in self.config.stations}
        period = Period(time_s - FLASH_MEMORY_S, time_s)
        stored = history.detections(connection, self.config.site, period, None, _MOST_SIGHTINGS)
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


def _health(
    problems: Mapping[str, str | None],
    source: str,
    heard_s: float | None,
    field_v_per_m: float | None = None,
) -> SourceHealth:
    problem = problems.get(source, _UNRECORDED)
    return SourceHealth(
        covering=problem is None,
        problems=[problem] if problem else [],
        heard=None if heard_s is None else to_datetime(heard_s),
        field_v_per_m=field_v_per_m,
    )
