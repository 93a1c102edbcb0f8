"""What each source was looking at, now and before the settings changed.

A source's past coverage counts for a zone only if it would have shown that zone's triggers.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from fulmen_core.area import Area
from fulmen_core.geometry import Floats, Place, great_circle_km
from fulmen_core.messages import MAX_CLOCK_SKEW_S
from fulmen_core.rules.inputs import Covering, Source
from fulmen_core.rules.mills import mill_source
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.teams import teams
from fulmen_core.units import MILL_REACH_KM
from fulmen_hub.decide.ingest.strike_checks import NEAR_KM
from fulmen_hub.messages.checkpoint import SavedSights, Sight
from fulmen_hub.settings.hub import HubConfig

# Where strikes are kept is rounded, so that most changes of zones leave it as it was. No point is
# further than the slack from the nearest whole half degree.
_GRID_DEG, _SLACK_KM, _ROUNDED_KM = 0.5, 40.0, 100.0
_KEPT_KM = NEAR_KM - _SLACK_KM


@dataclass
class Era:
    """How some sources saw until `until_s`, when a change of settings altered or removed them."""

    until_s: float
    sights: Mapping[str, Sight]

    @cached_property
    def kept(self) -> dict[str, Floats]:
        """For each feed, the latitudes, longitudes and radii within which strikes were kept."""
        return {name: _circles(one) for name, one in self.sights.items() if one.area}


class Sights:
    def __init__(self, config: HubConfig) -> None:
        self._sources = config.sources
        self._current = _sights_of(config)
        self._eras: list[Era] = []
        self._ending = Era(math.inf, {})

    def follow(self, saved: SavedSights, now_s: float) -> None:
        """Comes after these sights, which stay in use until `begin` is called."""
        differing = {k: one for k, one in saved.current.items() if self._current.get(k) != one}
        self._ending = Era(math.inf, differing)
        self._eras = [Era(now_s - ago_s, sights) for ago_s, sights in saved.earlier]
        self._eras += [self._ending] * bool(differing)

    def begin(self, now_s: float) -> None:
        # An answer that is already checked may claim this far ahead.
        self._ending.until_s = now_s + MAX_CLOCK_SKEW_S

    def saved(self, now_s: float, keep_s: float) -> SavedSights:
        earlier = [(now_s - era.until_s, era.sights) for era in self._eras]
        return SavedSights.model_construct(
            current=self._current, earlier=[era for era in earlier if era[0] < keep_s]
        )

    def blind(self, zone: Zone) -> dict[str, Era]:
        """For each source that has not always served the zone as it does now, its last such era."""
        found: dict[str, Era] = {}
        places: dict[str, Place] = {}
        for era in reversed(self._eras):
            seen = {k: one for k, one in era.sights.items() if k in self._current}
            moved = {
                name: one.place
                for name, one in seen.items()
                if one.place and _matters(zone, one.place, self._current[name].place)
            }
            places |= moved
            if moved and self._mill_teams(zone, places) != self._mill_teams(zone, {}):
                found = dict.fromkeys(places, era) | found
            for name, one in seen.items():
                if (
                    name not in found
                    and one.area
                    and not _served(era, name, self._current[name], zone)
                ):
                    found[name] = era
        return found

    def _mill_teams(self, zone: Zone, places: Mapping[str, Place]) -> list[list[str]]:
        sources: Sequence[Source] = [
            replace(one, sees=places[one.name]) if one.name in places else one
            for one in self._sources
        ]
        return teams(zone, sources, Covering.MILLS)


def _sights_of(config: HubConfig) -> dict[str, Sight]:
    sights = {mill_source(name): Sight(place=place) for name, place in config.mills.items()}
    around, wide = set(), set()
    for zone in config.zones:
        centre = _on_grid(zone.centre.lat), _on_grid(zone.centre.lon)
        around.add(centre)
        if further_km := (zone.extent_km + zone.watch_radius_km) // _ROUNDED_KM * _ROUNDED_KM:
            wide.add((*centre, _KEPT_KM + further_km))
    for feed in config.strike_feeds:
        sights[feed.name] = Sight(
            area=feed.area.model_dump_json(by_alias=True) if feed.area else "null",
            origin=feed.origin,
            kept_around=tuple(Place(*centre) for centre in sorted(around)),
            kept_km=_KEPT_KM,
            kept_wide=tuple((Place(lat, lon), km) for lat, lon, km in sorted(wide)),
        )
    return sights


def _circles(sight: Sight) -> Floats:
    circles = [*((at, sight.kept_km) for at in sight.kept_around), *sight.kept_wide]
    return np.reshape([(at.lat, at.lon, km) for at, km in circles], (-1, 3)).T


def _on_grid(degrees: float) -> float:
    return round(degrees / _GRID_DEG) * _GRID_DEG


def _matters(zone: Zone, then: Place, now: Place | None) -> bool:
    near = any(place and zone.distance_km(place) <= MILL_REACH_KM for place in (then, now))
    return near and then != now


def _served(era: Era, feed: str, now: Sight, zone: Zone) -> bool:
    """Whether a feed was asked the same, about all of the zone, and the hub kept the answers."""
    then, (lat, lon, kept_km) = era.sights[feed], era.kept[feed]
    away_km = great_circle_km(zone.centre.lat, zone.centre.lon, lat, lon)
    kept = bool((away_km + zone.extent_km + zone.watch_radius_km <= kept_km).any())
    area = None if then.area == now.area else _area(then.area)
    return (
        kept and then.origin == now.origin and (not area or area.spans(zone, zone.watch_radius_km))
    )


@lru_cache(maxsize=200)
def _area(saved: str) -> Area | None:
    return None if saved == "null" else Area.model_validate_json(saved)
