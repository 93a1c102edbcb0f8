"""The figures that machines show beside a level: the strikes near a zone, and its countdown."""

import math
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import numpy as np

from fulmen_core.alerts import STATE_REPEAT_S, Level
from fulmen_core.geometry import Place, bearing_deg
from fulmen_core.rules.policy import Zone
from fulmen_hub.messages.recent_strikes import RecentStrikes
from fulmen_hub.messages.view import STRIKE_MEMORY_S, View
from fulmen_hub.status.zones import SiteLevels
from fulmen_hub.store.strikes import by_place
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
        # The views at which all figures were last dropped, and from which the strikes were taken.
        self._began: View | None = None
        self._view: View | None = None
        self._around = by_place(RecentStrikes().since())
        self._zones: dict[str, Zone] = {}
        self._found: dict[str, tuple[datetime, Nearby]] = {}

    def near(self, levels: SiteLevels, name: str) -> Nearby | None:
        """None unless a feed has covered the whole dwell, since a part could look calmer."""
        state, view, began = levels.zones.get(name), levels.view, self._began
        if state is None or not state.covered or state.mills_only:
            self._found.pop(name, None)
            return None
        if not (
            began
            and began.config is view.config
            and view.now.mono_s - began.now.mono_s < STATE_REPEAT_S
        ):
            self._began, self._found = view, {}
            self._zones = {zone.name: zone for zone in view.config.zones}
        zone = self._zones[name]
        since_s = view.now.wall_s - min(zone.dwell_s, STRIKE_MEMORY_S)
        if view.strikes.whole_since_s > since_s:
            return None
        if name not in self._found or self._found[name][0] != state.since:
            if self._view is not view:
                longest_s = max(one.dwell_s for one in view.config.zones)
                recent = view.strikes_in_service.since(view.now.wall_s - longest_s)
                self._view, self._around = view, by_place(recent)
            recent = self._around([zone]).between(since_s, math.inf)
            self._found[name] = state.since, _nearby(zone, recent)
        found = self._found[name][1]
        # Stations may have located lightning that no feed saw.
        sensed = any(reason.rule in ("strike", "near_strike") for reason in state.reasons)
        return None if sensed and not found.count else found


def _nearby(zone: Zone, recent: CountedStrikes) -> Nearby:
    recent = recent if zone.in_cloud else recent[~recent.in_cloud]
    # The distance to the circle around the zone settles all but a few, which are measured exactly.
    away_km = recent.nearest_km(partial(zone.distances_km, within_km=-math.inf))
    if zone.polygon:
        spare_km, width_km = (
            zone.watch_radius_km + recent.uncertainty_km - away_km,
            2 * zone.extent_km,
        )
        nearest_km = away_km[spare_km >= width_km].min(initial=math.inf) + width_km
        doubtful = (spare_km >= 0) & ((spare_km < width_km) | (away_km <= nearest_km))
        away_km[doubtful] = recent[doubtful].nearest_km(
            partial(zone.distances_km, within_km=math.inf)
        )
    counted = np.flatnonzero(away_km - recent.uncertainty_km <= zone.watch_radius_km)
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
