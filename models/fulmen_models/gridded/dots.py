"""The size of a grid cell, and strikes placed on a grid."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from fulmen_core.geometry import Floats
from fulmen_models.gridded.motion import Maps

CELL_KM = 4.0
RADIUS_KM = 8.0
# With no more than this, it is quicker to go over each dot's surroundings than to search a tree.
_FEW_DOTS = 80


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
        if not len(self.row):
            return np.full(shape, np.inf, np.float32)
        search = self._from_each_dot if len(self.row) <= _FEW_DOTS else self._from_each_cell
        return (search(shape, limit_km / CELL_KM) * CELL_KM).astype(np.float32)

    def _from_each_dot(self, shape: tuple[int, int], reach: float) -> Floats:
        steps = np.arange(-math.ceil(reach), math.ceil(reach) + 1)
        row, column = (
            (np.rint(place).astype(int)[:, None] + steps).clip(0, side - 1)
            for place, side in zip((self.row, self.column), shape, strict=True)
        )
        down, across = (row - self.row[:, None]) ** 2, (column - self.column[:, None]) ** 2
        cells = row[:, :, None] * shape[1] + column[:, None]
        squares = np.full(shape[0] * shape[1], np.inf)
        np.minimum.at(squares, cells.ravel(), (down[:, :, None] + across[:, None]).ravel())
        return np.where(squares < reach**2, np.sqrt(squares), np.inf).reshape(shape)

    def _from_each_cell(self, shape: tuple[int, int], reach: float) -> Floats:
        places, cells = np.c_[self.row, self.column], np.full(shape, np.inf)
        # Storms seldom fill the grid.
        low, high = places.min(axis=0) - reach, places.max(axis=0) + reach + 1
        box = tuple(map(slice, *np.clip([low, high], 0, shape).astype(int)))
        tree = KDTree(places, balanced_tree=False)
        cells[box], _ = tree.query(np.moveaxis(np.mgrid[box], 0, -1), distance_upper_bound=reach)
        return cells
