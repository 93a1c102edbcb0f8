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
    """Strikes on a grid whose cell centres are at whole rows and columns."""

    age_s: Floats
    row: Floats
    column: Floats

    def aged(self, from_s: float, to_s: float) -> "Dots":
        """Those older than `from_s`, up to `to_s`. Strikes to come have negative ages."""
        chosen = (self.age_s > from_s) & (self.age_s <= to_s)
        return Dots(self.age_s[chosen], self.row[chosen], self.column[chosen])

    def counts(self, shape: tuple[int, int]) -> Maps:
        row, column = np.rint(self.row).astype(int), np.rint(self.column).astype(int)
        inside = (row >= 0) & (row < shape[0]) & (column >= 0) & (column < shape[1])
        flat = np.bincount(row[inside] * shape[1] + column[inside], minlength=shape[0] * shape[1])
        return flat.reshape(shape).astype(np.float32)

    def distance_km(self, shape: tuple[int, int], limit_km: float) -> Maps:
        """From each cell's centre to the nearest strike; infinite beyond `limit_km`."""
        tree = KDTree(np.c_[self.row, self.column], balanced_tree=False)
        centres = np.indices(shape).reshape(2, -1).T
        cells, _ = tree.query(centres, distance_upper_bound=limit_km / CELL_KM)
        return np.asarray(cells * CELL_KM, np.float32).reshape(shape)
