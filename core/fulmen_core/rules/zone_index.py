"""Finding the zones that points on the ground can concern, without trying every zone."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from fulmen_core.geometry import Floats, east_and_north_km, great_circle_km, in_space_km
from fulmen_core.rules.policy import Zone

Numbers = NDArray[np.intp]

# Far more than two ways of working out one distance can differ by.
_ROUNDING_KM = 1e-3


class Points(NamedTuple):
    """The places of some events, with the number of the event and how far off each may be."""

    owner: Numbers
    lat: Floats
    lon: Floats
    margin_km: Floats


class _Tier(NamedTuple):
    """Zones whose reaches are within a factor of two, so that a huge one widens no other."""

    numbers: Numbers
    reach_km: float
    tree: Any


class ZoneIndex:
    """It may find a zone too many or a distance too short, but never the opposite.

    A zone counts as the circle around it. Distances are straight lines through the Earth, which
    have no date line and no poles, and are never longer than those over the ground. Zones are
    numbered in the order given.
    """

    def __init__(self, zones: Sequence[Zone]) -> None:
        # A station has one zone and needs no index, so it is spared this import.
        from scipy.spatial import KDTree

        self._lat, self._lon = np.reshape([(z.centre.lat, z.centre.lon) for z in zones], (-1, 2)).T
        self._centres = in_space_km(self._lat, self._lon)
        self._polygons = np.array([zone.shape if zone.polygon else None for zone in zones], object)
        self._is_polygon = np.array([bool(zone.polygon) for zone in zones])
        self._extent_km = np.array([zone.extent_km for zone in zones])
        self._reach_km = self._extent_km + [zone.watch_radius_km for zone in zones]
        self._rings_km = np.array([(z.warning_radius_km, z.watch_radius_km) for z in zones])
        sizes = np.floor(np.log2(self._reach_km))
        self._tiers = [
            _Tier(numbers, float(self._reach_km[numbers].max()), KDTree(self._centres[numbers]))
            for numbers in (np.flatnonzero(sizes == size) for size in np.unique(sizes))
        ]

    def watching(
        self, lat: ArrayLike, lon: ArrayLike, margin_km: ArrayLike = 0.0
    ) -> tuple[Numbers, Numbers]:
        """Pairs each point with every zone whose watch radius may come within `margin_km` of it.

        Returns the points' numbers and the zones', in no special order.
        """
        return self._pairs(lat, lon, margin_km, self._reach_km)

    def near(self, lat: ArrayLike, lon: ArrayLike, within_km: ArrayLike) -> tuple[Numbers, Numbers]:
        """As `watching`, for the zones whose own ground may come within `within_km`."""
        return self._pairs(lat, lon, within_km, self._extent_km)

    def beyond_watch_km(self, lat: ArrayLike, lon: ArrayLike) -> tuple[Floats, Numbers]:
        """How far each point is outside every watch radius at least, and a zone that is nearest."""
        points = np.atleast_2d(in_space_km(lat, lon))
        beyond_km, nearest = np.full(len(points), np.inf), np.zeros(len(points), np.intp)
        for tier in self._tiers:
            away_km, member = tier.tree.query(points)
            away_km -= tier.reach_km + _ROUNDING_KM
            nearer = away_km < beyond_km
            beyond_km[nearer], nearest[nearer] = away_km[nearer], tier.numbers[member[nearer]]
        return beyond_km, nearest

    def past_rings_km(self, points: Points) -> tuple[Numbers, Numbers, Floats]:
        """Pairs each event with the zones that may be watching it, once each, at its nearest.

        Returns the events' numbers, the zones', and how far each event is outside the warning
        radius and the watch radius. Those are true distances, but for rounding.
        """
        point, zone = self.watching(points.lat, points.lon, points.margin_km)
        away_km = self._distances_km(points.lat[point], points.lon[point], zone)
        owner, away_km = points.owner[point], away_km - points.margin_km[point]
        if (points.owner[1:] <= points.owner[:-1]).any():
            order, pair = np.argsort(away_km), owner * len(self._centres) + zone
            nearest = order[np.unique(pair[order], return_index=True)[1]]
            owner, zone, away_km = owner[nearest], zone[nearest], away_km[nearest]
        return owner, zone, away_km[:, None] - self._rings_km[zone]

    def _distances_km(self, lat: Floats, lon: Floats, zone: Numbers) -> Floats:
        """From each point to the zone that it is paired with, as `Area.distance_km` gives it."""
        away_km = (
            great_circle_km(self._lat[zone], self._lon[zone], lat, lon) - self._extent_km[zone]
        )
        if (drawn := self._is_polygon[zone]).any():
            own = zone[drawn]
            points = east_and_north_km(self._lat[own], self._lon[own], lat[drawn], lon[drawn])
            away_km[drawn] = shapely.distance(self._polygons[own], shapely.points(*points))
        return np.asarray(away_km.clip(0))

    def _pairs(
        self, lat: ArrayLike, lon: ArrayLike, margin_km: ArrayLike, radii_km: Floats
    ) -> tuple[Numbers, Numbers]:
        points = np.atleast_2d(in_space_km(lat, lon))
        margins_km = np.full(len(points), _ROUNDING_KM) + margin_km
        # A point that is not a number may be anywhere.
        unplaced = np.isnan(points.sum(axis=1) + margins_km)
        points[unplaced], margins_km[unplaced] = 0.0, np.inf
        by_tier = [(np.empty(0, np.intp), np.empty(0, np.intp))]
        for tier in self._tiers:
            found = tier.tree.query_ball_point(points, margins_km + tier.reach_km)
            counts = np.fromiter(map(len, found), np.intp, len(found))
            members = np.fromiter(itertools.chain.from_iterable(found), np.intp)
            by_tier.append((np.repeat(np.arange(len(points)), counts), tier.numbers[members]))
        point, zone = map(np.concatenate, zip(*by_tier, strict=True))
        away_km = np.linalg.norm(points[point] - self._centres[zone], axis=1)
        kept = away_km <= radii_km[zone] + margins_km[point]
        return point[kept], zone[kept]
