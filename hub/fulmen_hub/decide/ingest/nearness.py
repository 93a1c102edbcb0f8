"""A quick estimate of how far strikes are from a site's zones. It never overestimates."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from fulmen_core.geometry import EARTH_RADIUS_KM, Floats
from fulmen_core.rules.policy import Zone
from fulmen_models.readers.records import Strikes


class ZoneIndex:
    """Takes every zone to be as large as the largest, and measures chords, not arcs.

    Both can only make a strike seem nearer.
    """

    def __init__(self, zones: Sequence[Zone]) -> None:
        self.dwell_s = max(zone.dwell_s for zone in zones)
        self._reach_km = max(zone.extent_km + zone.watch_radius_km for zone in zones)
        self._tree = KDTree(_in_space(*np.transpose([(z.centre.lat, z.centre.lon) for z in zones])))

    def points_beyond_km(self, lat: ArrayLike, lon: ArrayLike) -> tuple[Floats, NDArray[np.intp]]:
        """How far each point is outside every watch radius, and the number of its nearest zone."""
        chord_km, nearest = self._tree.query(_in_space(lat, lon))
        return chord_km - self._reach_km, nearest

    def beyond_watch_km(self, strikes: Strikes) -> tuple[Floats, NDArray[np.intp]]:
        """The same for strikes, each at its nearest possible place."""
        beyond_km, nearest = self.points_beyond_km(strikes.lat, strikes.lon)
        if strikes.extent.astype(bool).any():
            beyond_km = strikes.nearest_km(lambda lat, lon: self.points_beyond_km(lat, lon)[0])
        return beyond_km - strikes.uncertainty_km, nearest


def _in_space(lat: ArrayLike, lon: ArrayLike) -> Floats:
    phi, turn = np.radians(lat), np.radians(lon)
    level = np.cos(phi)
    unit = np.column_stack([level * np.cos(turn), level * np.sin(turn), np.sin(phi)])
    return np.asarray(EARTH_RADIUS_KM * unit)
