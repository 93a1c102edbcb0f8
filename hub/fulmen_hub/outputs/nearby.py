"""The figures that machines show beside a level: the strikes near a zone, and its countdown."""

import math
from dataclasses import dataclass

import numpy as np

from fulmen_core.alerts import STATE_REPEAT_S, Level
from fulmen_core.geometry import Place, bearing_deg
from fulmen_core.rules.policy import Zone
from fulmen_hub.messages.recent_strikes import RecentStrikes
from fulmen_hub.messages.view import STRIKE_MEMORY_S, View
from fulmen_hub.status.zones import SiteLevels
from fulmen_models.readers.records import CountedStrikes


@dataclass(frozen=True, slots=True)
class Nearby:
    """The feeds' strikes of the last dwell that the zone's rules count, and the nearest of them.

    The distance is the measured one, with no margin taken off. Within the zone there is no bearing.
    """

    count: int
    distance_km: float | None = None
    bearing_deg: int | None = None


class Storms:
    """Works the figures out again every few seconds, and at a change of level."""

    def __init__(self) -> None:
        self._view: View | None = None
        self._strikes = RecentStrikes().since()
        self._zones: dict[str, Zone] = {}
        self._found: dict[str, Nearby] = {}

    def near(self, levels: SiteLevels, name: str) -> Nearby | None:
        """None unless a feed has covered the whole dwell, since a part could look calmer."""
        state, view, made = levels.zones.get(name), levels.view, self._view
        if state is None or not state.covered or state.mills_only:
            return None
        then = made.zones.get(name) if made and made.config is view.config else None
        same = then is not None and (then.since, then.covered) == (state.since, True)
        if not (made and same and view.now.mono_s - made.now.mono_s < STATE_REPEAT_S):
            self._view, self._strikes, self._found = view, view.strikes_in_service.since(), {}
            self._zones = {zone.name: zone for zone in view.config.zones}
        if name not in self._found:
            self._found[name] = _nearby(self._zones[name], self._strikes, view.now.wall_s)
        found = self._found[name]
        # Stations may have located lightning that no feed saw.
        sensed = any(reason.rule in ("strike", "near_strike") for reason in state.reasons)
        return None if sensed and not found.count else found


def _nearby(zone: Zone, strikes: CountedStrikes, wall_s: float) -> Nearby:
    recent = strikes.between(wall_s - min(zone.dwell_s, STRIKE_MEMORY_S), math.inf)
    reach_km = zone.watch_radius_km + recent.uncertainty_km.max(initial=0.0)
    away_km = recent.nearest_km(lambda lat, lon: zone.distances_km(lat, lon, reach_km))
    within = away_km - recent.uncertainty_km <= zone.watch_radius_km
    counted = np.flatnonzero(within & (zone.in_cloud | ~recent.in_cloud))
    if not len(counted):
        return Nearby(0)
    one = counted[away_km[counted].argmin()]
    points = [(recent.lat[one], recent.lon[one]), *recent.extent[one]]
    nearest = min((Place(*point) for point in points), key=zone.distance_km)
    bearing = round(bearing_deg(*zone.towards(nearest))) % 360 if away_km[one] else None
    return Nearby(int(recent.count[counted].sum()), float(away_km[one]), bearing)


def countdown_s(levels: SiteLevels, name: str) -> int | None:
    """The seconds to the earliest all-clear: 0 only when clear, and None if there is no count."""
    state = levels.zones.get(name)
    if state is None or state.earliest_clear is None:
        return 0 if state and state.level is Level.CLEAR else None
    return max(1, math.ceil(state.earliest_clear.timestamp() - levels.view.now.wall_s))
