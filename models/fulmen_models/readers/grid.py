"""The site's grid: square cells on the flat map around a place, with row 0 in the south."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fulmen_core.geometry import Floats, Place, Plane


class Window(NamedTuple):
    """The cells of a grid from row `south` and column `west`, up to but not `north` and `east`."""

    south: int
    north: int
    west: int
    east: int

    @property
    def cells(self) -> tuple[slice, slice]:
        return slice(self.south, self.north), slice(self.west, self.east)

    def holds(self, row: ArrayLike, column: ArrayLike, margin: int = 0) -> NDArray[np.bool_]:
        row, column = np.asarray(row), np.asarray(column)
        in_rows = (row >= self.south - margin) & (row < self.north + margin)
        return np.asarray(in_rows & (column >= self.west - margin) & (column < self.east + margin))


@dataclass(frozen=True)
class Grid:
    """`centre_km` is where the middle of the grid lies, east and north of the plane's origin."""

    plane: Plane
    cell_km: float
    shape: tuple[int, int]
    centre_km: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def around(cls, place: Place, half_width_km: float, cell_km: float) -> "Grid":
        side = 2 * math.ceil(half_width_km / cell_km)
        return cls(Plane(place), cell_km, (side, side))

    @property
    def east_km(self) -> Floats:
        """Of each column's centre."""
        return self._axis(self.shape[1], self.centre_km[0])

    @property
    def north_km(self) -> Floats:
        """Of each row's centre."""
        return self._axis(self.shape[0], self.centre_km[1])

    def _axis(self, count: int, centre_km: float) -> Floats:
        return centre_km + (np.arange(count, dtype=float) - (count - 1) / 2) * self.cell_km

    @property
    def lat_lon(self) -> tuple[Floats, Floats]:
        """Of each cell's centre."""
        return self.plane.to_degrees(self.east_km[None, :], self.north_km[:, None])

    def finer(self, factor: int) -> "Grid":
        shape = (self.shape[0] * factor, self.shape[1] * factor)
        return Grid(self.plane, self.cell_km / factor, shape, self.centre_km)

    def part(self, window: Window) -> "Grid":
        """The same cells, as a grid of their own."""
        south, north, west, east = window
        east_km = self.centre_km[0] + (west + east - self.shape[1]) / 2 * self.cell_km
        north_km = self.centre_km[1] + (south + north - self.shape[0]) / 2 * self.cell_km
        return Grid(self.plane, self.cell_km, (north - south, east - west), (east_km, north_km))

    def cell_of(
        self, lat: ArrayLike, lon: ArrayLike
    ) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.bool_]]:
        """Row, column, and whether that cell is on the grid."""
        east_km, north_km = self.plane.to_km(lat, lon)
        row = np.rint((north_km - self.north_km[0]) / self.cell_km).astype(np.intp)
        column = np.rint((east_km - self.east_km[0]) / self.cell_km).astype(np.intp)
        inside = (row >= 0) & (row < self.shape[0]) & (column >= 0) & (column < self.shape[1])
        return row, column, inside
