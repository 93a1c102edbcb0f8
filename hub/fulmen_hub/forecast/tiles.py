"""Dividing a wide site's grid into tiles, which are forecast one at a time.

A tile is a window of the one grid, with the same cells. It reaches so far beyond its zones that
they get what the whole grid would have given them.
"""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike

from fulmen_core.area import Area
from fulmen_core.area_cache import remembered
from fulmen_core.geometry import Floats
from fulmen_hub.settings.forecast import grid_problem, site_grid
from fulmen_models.gridded.dots import CELL_KM
from fulmen_models.gridded.motion import BLOCK_CELLS
from fulmen_models.gridded.scene import is_wide, position
from fulmen_models.readers.grid import Grid, Window

# Larger squares take less time in all, and more memory each.
SQUARE_CELLS = 160
# Storms up to 90 cells away steer a cell's motion, which is the farthest that any input reaches.
HALO_CELLS = 96


@dataclass(frozen=True)
class Tile:
    """It answers for the ground of `zones` that lies in `square`, from the data in `window`.

    `zones` are indices into the site's. `square` and `window` are cells of `whole`.
    """

    whole: Grid
    square: Window
    window: Window
    zones: tuple[int, ...]

    @property
    def grid(self) -> Grid:
        return self.whole.part(self.window)

    def answers_for(self, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
        return self.square.holds(*position(self.whole, lat, lon))


def site_tiles(zones: Sequence[Area]) -> Sequence[Tile]:
    """None for a site whose grid is small enough to forecast whole, or that has no grid."""
    if grid_problem(zones) or not is_wide(grid := site_grid(zones)):
        return ()
    return remembered(tiles_of, zones, grid)


def tiles_of(
    zones: Sequence[Area], grid: Grid, side: int = SQUARE_CELLS, halo: int = HALO_CELLS
) -> list[Tile]:
    """One for each square of the grid that holds some of a zone."""
    found = defaultdict[tuple[int, int], dict[int, Floats]](dict)
    for index, zone in enumerate(zones):
        lat, lon = np.column_stack([points_of(zone), (zone.centre.lat, zone.centre.lon)])
        cells = np.array(position(grid, lat, lon))
        squares = (cells // side).astype(int)
        for row, column in sorted(set(zip(*squares.tolist(), strict=True))):
            inside = cells[:, (squares[0] == row) & (squares[1] == column)]
            found[row, column][index] = np.array([inside.min(axis=1), inside.max(axis=1)])
    tiles = []
    for (row, column), corners in sorted(found.items()):
        blocks = np.vstack(list(corners.values())) / BLOCK_CELLS
        # Motion is found in blocks, which must be those of the whole grid.
        low = np.floor(blocks.min(axis=0) - halo / BLOCK_CELLS) * BLOCK_CELLS
        high = np.ceil(blocks.max(axis=0) + halo / BLOCK_CELLS) * BLOCK_CELLS
        (south, west), (north, east) = np.clip([low, high], 0, grid.shape).astype(int).tolist()
        square = Window(row * side, (row + 1) * side, column * side, (column + 1) * side)
        tiles.append(Tile(grid, square, Window(south, north, west, east), tuple(corners)))
    return tiles


def points_of(zone: Area) -> tuple[Floats, Floats]:
    """Points a cell apart, along the zone's edge and inside it."""
    lattice_km = np.arange(-zone.extent_km, zone.extent_km, CELL_KM)
    east_km, north_km = np.meshgrid(lattice_km, lattice_km)
    # Shapely prepares the shape in place, and threads may not share a prepared one.
    inside = shapely.contains_xy(copy.copy(zone.shape), east_km, north_km)
    edge = shapely.get_coordinates(zone.shape.exterior.segmentize(CELL_KM)).T
    return zone.plane.to_degrees(*np.hstack([edge, [east_km[inside], north_km[inside]]]))
