"""Which recorded strikes concern the zones, and at which of them a level can change."""

from collections.abc import Sequence

import numpy as np

from fulmen_core.geometry import Floats, great_circle_km
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.zone_index import Points, ZoneIndex
from fulmen_models.readers.records import Strikes

# A strike this far outside every zone's watch radius is not reported.
_MARGIN_KM = 30.0
# More than rounding can move a strike across a ring, or across the end of a hold.
_ROUNDING_KM, _ROUNDING_S = 1e-6, 1.0
# This bounds the memory that pairs of strikes and zones take.
_AT_ONCE = 10_000


class StrikeMoments:
    """`strikes` are those worth reporting, and `alarming_s` the times of those near a zone."""

    def __init__(self, zones: Sequence[Zone], strikes: Strikes) -> None:
        self._index = index = ZoneIndex(zones)
        self._dwell_s = np.array([zone.dwell_s for zone in zones])
        self._in_cloud = np.array([zone.in_cloud for zone in zones])
        self._circles = np.array(
            [(z.centre.lat, z.centre.lon, z.extent_km + z.watch_radius_km) for z in zones]
        )
        beyond_km = strikes.nearest_km(lambda lat, lon: index.beyond_watch_km(lat, lon)[0])
        self.strikes = near = strikes[beyond_km - strikes.uncertainty_km <= _MARGIN_KM]
        self._lots = [near[at : at + _AT_ONCE] for at in range(0, len(near) or 1, _AT_ONCE)]
        self.alarming_s = np.concatenate([self._alarming_s(lot) for lot in self._lots])

    @property
    def holds(self) -> tuple[Floats, Floats]:
        """When strikes may start a hold, and when a hold may end.

        Any other strike only prolongs a hold that a later one prolongs again.
        """
        starts_s, ends_s = zip(*map(self._holds, self._lots), strict=True)
        return np.concatenate(starts_s), np.concatenate(ends_s)

    def _alarming_s(self, strikes: Strikes) -> Floats:
        points = _points(strikes)
        point, zone = self._index.watching(points.lat, points.lon, points.margin_km)
        lat, lon, reach_km = self._circles[zone].T
        away_km = great_circle_km(lat, lon, points.lat[point], points.lon[point])
        inside = point[away_km <= reach_km + points.margin_km[point]]
        return strikes.time_s[np.flatnonzero(np.bincount(points.owner[inside]))]

    def _holds(self, strikes: Strikes) -> tuple[Floats, Floats]:
        number, zone, past_km = self._index.past_rings_km(_points(strikes))
        counts = self._in_cloud[zone] | ~strikes.in_cloud[number]
        unsure = (np.abs(past_km) <= _ROUNDING_KM).any(axis=1)
        sure = counts & ~unsure & (past_km[:, 1] < 0)
        ring = zone[sure] * 2 + (past_km[sure, 0] > 0)
        ring, member = np.divmod(np.sort(ring * len(strikes) + number[sure]), len(strikes))
        time_s, dwell_s = strikes.time_s[member], self._dwell_s[ring // 2]
        # A strike is linked to the one before it in the same ring of the same zone, if that one's
        # hold is still running.
        linked = (np.diff(ring) == 0) & (np.diff(time_s) < dwell_s[1:] - _ROUNDING_S)
        first, last = np.ones((2, len(ring)), bool)
        first[1:] = last[:-1] = ~linked
        unsure_s = strikes.time_s[number[unsure]]
        return (
            np.append(time_s[first], unsure_s),
            np.append((time_s + dwell_s)[last], unsure_s + self._dwell_s[zone[unsure]]),
        )


def _points(strikes: Strikes) -> Points:
    lat, lon, owner = strikes.points()
    return Points(owner, lat, lon, strikes.uncertainty_km[owner])


def thinned(times_s: Floats, rises_s: Floats, falls_s: Floats) -> Floats:
    """Those of the sorted `times_s` that a replay needs to give the events that all would give.

    A level may rise at `rises_s`, and fall from `falls_s` on. It falls only in the first step of
    a second, which is also the step that a rise takes its notes on coverage from.
    """
    seconds = np.floor(times_s)
    wanted = np.concatenate([np.floor(rises_s), np.floor(falls_s), np.ceil(falls_s)])
    first = np.diff(seconds, prepend=-np.inf) > 0
    return times_s[np.isin(times_s, rises_s) | (first & np.isin(seconds, wanted))]
