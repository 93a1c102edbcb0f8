"""What a weather radar sees of simulated cells."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from fulmen_core.geometry import Floats
from fulmen_models.readers.frames import Image
from fulmen_models.readers.grid import Grid
from fulmen_models.simulator.cells import Cell

# A 6 km shower peaks at 37 dBZ and a 13 km storm at 56.
_GROUND_DBZ, _DBZ_PER_KM = 20.0, 2.8


def footprint(cell: Cell, grid: Grid, time_s: float, spread: float = 1.0) -> Floats:
    """1 at the cell's centre, falling as a Gaussian of `spread` times its radius."""
    east_km, north_km = cell.centre_km(time_s)
    across, along = (
        np.exp(-0.5 * (offset_km / (spread * cell.radius_km)) ** 2)
        for offset_km in (grid.east_km - east_km, grid.north_km - north_km)
    )
    return np.outer(along, across)


def reflectivity_dbz(
    cells: Sequence[Cell], grid: Grid, time_s: float, rng: np.random.Generator
) -> Image:
    """Each cell's core grows with its vigour, long before it flashes. No echo is 0."""
    power = np.zeros(grid.shape)
    for cell in cells:
        if vigour := float(cell.intensity(time_s)):
            core_dbz = (_GROUND_DBZ + _DBZ_PER_KM * cell.top_km) * vigour
            power += 10 ** (core_dbz * footprint(cell, grid, time_s, 1.6) / 10) - 1
    texture_db = ndimage.gaussian_filter(rng.normal(0, 5, grid.shape), 1.0)
    return np.asarray(10 * np.log10(1 + power * 10 ** (texture_db / 10)), np.float32)
