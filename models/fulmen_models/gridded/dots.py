"""The size of a grid cell, and strikes placed on a grid."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from fulmen_core.geometry import Floats
from fulmen_models.gridded.motion import Maps

CELL_KM = 4.0
RADIUS_KM = 8.0


@dataclass(frozen=True)
class Dots:
    """Strikes on a grid whose cell centres are at whole rows and columns.

    `count` is how many strikes each dot stands for. None is one each.
    """

    age_s: Floats
    row: Floats
    column: Floats
    count: Floats | None = None

    def aged(self, from_s: float, to_s: float) -> "Dots":
        """Those older than `from_s`, up to `to_s`. Strikes to come have negative ages."""
        chosen = (self.age_s > from_s) & (self.age_s <= to_s)
        count = None if self.count is None else self.count[chosen]
        return Dots(self.age_s[chosen], self.row[chosen], self.column[chosen], count)

    def fading(self, memory_s: float) -> Floats:
        """Each dot's weight, if a strike fades to 1/e in `memory_s`."""
        return np.exp(-self.age_s / memory_s) * (1.0 if self.count is None else self.count)

    def counts(self, shape: tuple[int, int]) -> Maps:
        row, column = np.rint(self.row).astype(int), np.rint(self.column).astype(int)
        inside = (row >= 0) & (row < shape[0]) & (column >= 0) & (column < shape[1])
        count = None if self.count is None else self.count[inside]
        flat = np.bincount(row[inside] * shape[1] + column[inside], count, shape[0] * shape[1])
        return flat.reshape(shape).astype(np.float32)

    def distance_km(self, shape: tuple[int, int], limit_km: float) -> Maps:
        """From each cell's centre to the nearest strike; infinite beyond `limit_km`."""
        distance_km = np.full(shape, np.inf, np.float32)
        if not len(self.row):
            return distance_km
        places, reach = np.c_[self.row, self.column], limit_km / CELL_KM
        # Storms seldom fill the grid, and the search is the slowest part of a forecast.
        low, high = places.min(axis=0) - reach, places.max(axis=0) + reach + 1
        box = tuple(map(slice, *np.clip([low, high], 0, shape).astype(int)))
        tree = KDTree(places, balanced_tree=False)
        cells, _ = tree.query(np.moveaxis(np.mgrid[box], 0, -1), distance_upper_bound=reach)
        distance_km[box] = cells * CELL_KM
        return distance_km
