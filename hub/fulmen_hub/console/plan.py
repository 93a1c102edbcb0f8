"""The site as pages draw it: zones with their rings, stations, feeds, units and the map's tiles."""

import functools
import hashlib

from pydantic import ConfigDict, Field
from shapely import get_coordinates

from fulmen_core.messages import Label, Payload
from fulmen_core.rules.policy import Zone
from fulmen_hub.console.shapes import Ring, ring
from fulmen_hub.settings.feeds import StrikeFeed
from fulmen_hub.settings.hub import HubConfig, Station
from fulmen_hub.settings.tiles import TILE_PROVIDERS, TileProvider

_SHOWN = {"title", "time_zone", "distance_unit", "zones", "stations", "console"}
# The map draws no more outlines than this, and map/site_map.js has the same figure.
MOST_DRAWN = 100


class PlanPart(Payload):
    # FastAPI reads a query's fields from a model that is built.
    model_config = ConfigDict(defer_build=False)

    brief: bool = Field(False, description=f"Leave out all rings if over {MOST_DRAWN} zones.")
    zone: list[Label] = Field([], max_length=MOST_DRAWN, description="Only these, no stations.")


class ZonePlan(Payload):
    name: str
    title: str
    group: str | None
    dwell_s: float
    warning_radius_km: float
    watch_radius_km: float
    watch_field_v_per_m: float
    warning_field_v_per_m: float
    centre: tuple[float, float]
    reach_km: float = Field(description="From the centre to the farthest point of the watch ring.")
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


def zone_plan(zone: Zone, *, drawn: bool = True) -> ZonePlan:
    outline, warning, watch = (
        ring(zone.plane, get_coordinates(zone.shape.buffer(km).simplify(0.002).exterior))
        if drawn
        else []
        for km in (0, zone.warning_radius_km, zone.watch_radius_km)
    )
    added = {
        "title": zone.title or zone.name,
        "centre": (round(zone.centre.lat, 5), round(zone.centre.lon, 5)),
        "reach_km": round(zone.extent_km + zone.watch_radius_km, 1),
        "outline": outline,
        "warning_ring": warning,
        "watch_ring": watch,
    }
    return ZonePlan.model_validate(vars(zone) | added)


class Plan:
    """One config's plan. Every status carries its edition, so that needs no geometry."""

    def __init__(self, config: HubConfig) -> None:
        self._config = config
        self.zones = {zone.name: zone for zone in config.zones}
        self._feeds: dict[str, str] = {
            feed.name: "strikes" if isinstance(feed, StrikeFeed) else feed.kind
            for feed in config.feeds
        }
        self._drawn = functools.lru_cache(4 * MOST_DRAWN)(lambda name: zone_plan(self.zones[name]))
        shown = config.model_dump_json(include=_SHOWN) + repr(self._feeds)
        self.edition = hashlib.sha256(shown.encode()).hexdigest()[:12]

    def json(self, part: PlanPart) -> str:
        if part.zone:
            names = (name for name in part.zone if name in self.zones)
            return self._written(list(map(self._drawn, names)), [])
        return self._brief if part.brief and len(self.zones) > MOST_DRAWN else self._whole

    @functools.cached_property
    def _whole(self) -> str:
        return self._written(list(map(zone_plan, self._config.zones)), self._config.stations)

    @functools.cached_property
    def _brief(self) -> str:
        zones = [zone_plan(zone, drawn=False) for zone in self._config.zones]
        return self._written(zones, self._config.stations)

    def _written(self, zones: list[ZonePlan], stations: list[Station]) -> str:
        config = self._config
        return SitePlan(
            edition=self.edition,
            name=config.site,
            title=config.title or config.site,
            time_zone=config.time_zone.key,
            distance_unit=config.distance_unit,
            zones=zones,
            stations=stations,
            feeds=self._feeds,
            map=TILE_PROVIDERS.get(config.console.map or ""),
            tiles=config.console.tiles,
            tiles_credit=config.console.tiles_credit,
        ).model_dump_json()
