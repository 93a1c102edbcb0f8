"""The site as pages draw it: zones with their rings, stations, feeds, units and the map's tiles."""

import functools
import hashlib

from pydantic import Field
from shapely import get_coordinates

from fulmen_core.messages import Payload
from fulmen_core.rules.policy import Zone
from fulmen_hub.console.shapes import Ring, ring
from fulmen_hub.settings.feeds import StrikeFeed
from fulmen_hub.settings.hub import HubConfig, Station
from fulmen_hub.settings.tiles import TILE_PROVIDERS, TileProvider

_SHOWN = {"title", "time_zone", "distance_unit", "zones", "stations", "console"}


class ZonePlan(Payload):
    name: str
    title: str
    group: str | None
    dwell_s: float
    warning_radius_km: float
    watch_radius_km: float
    watch_field_v_per_m: float
    warning_field_v_per_m: float
    outline: Ring
    warning_ring: Ring
    watch_ring: Ring


class SitePlan(Payload):
    edition: str = Field(description="Ask again when a status has another in `Fulmen-Site`.")
    name: str
    title: str
    time_zone: str
    distance_unit: str
    zones: list[ZonePlan]
    stations: list[Station]
    feeds: dict[str, str] = Field(description="Each feed's kind, by name.")
    map: TileProvider | None
    tiles: str | None
    tiles_credit: str


def zone_plan(zone: Zone) -> ZonePlan:
    outline, warning, watch = (
        ring(zone.plane, get_coordinates(zone.shape.buffer(km).simplify(0.002).exterior))
        for km in (0, zone.warning_radius_km, zone.watch_radius_km)
    )
    rings = {"outline": outline, "warning_ring": warning, "watch_ring": watch}
    return ZonePlan.model_validate(dict(zone) | rings | {"title": zone.title or zone.name})


class Plan:
    """One config's plan. Every status carries its edition, so that needs no geometry."""

    def __init__(self, config: HubConfig) -> None:
        self._config = config
        self._feeds: dict[str, str] = {
            feed.name: "strikes" if isinstance(feed, StrikeFeed) else feed.kind
            for feed in config.feeds
        }
        shown = config.model_dump_json(include=_SHOWN) + repr(self._feeds)
        self.edition = hashlib.sha256(shown.encode()).hexdigest()[:12]

    @functools.cached_property
    def json(self) -> str:
        config = self._config
        return SitePlan(
            edition=self.edition,
            name=config.site,
            title=config.title or config.site,
            time_zone=config.time_zone.key,
            distance_unit=config.distance_unit,
            zones=list(map(zone_plan, config.zones)),
            stations=config.stations,
            feeds=self._feeds,
            map=TILE_PROVIDERS.get(config.console.map or ""),
            tiles=config.console.tiles,
            tiles_credit=config.console.tiles_credit,
        ).model_dump_json()
