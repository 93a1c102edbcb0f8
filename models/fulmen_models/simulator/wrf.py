"""A weather model's forecast of simulated cells: the right storms, slightly misplaced."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fulmen_models.physics.atmosphere import Atmosphere, lpi
from fulmen_models.readers.frames import Image
from fulmen_models.readers.grid import Grid
from fulmen_models.simulator.cells import Cell
from fulmen_models.simulator.radar import footprint

LEVELS, DEPTH_M = 12, 1250.0
_HEIGHT_M = (np.arange(LEVELS) + 0.5) * DEPTH_M
_SURFACE_K, _LAPSE_K_PER_M, _SCALE_HEIGHT_M = 302.0, 0.0065, 9000.0
_STORM_TOP_KM, _STORM_UPDRAUGHT_M_S, _STORM_DBZ = 12.0, 18.0, 55.0
# In a storm's core: the greatest mixing ratio in kg/kg, its height and its spread in metres.
_SPECIES = {
    "QCLOUD": (1.5e-3, 5000, 2000),
    "QRAIN": (3e-3, 2000, 2000),
    "QICE": (1.5e-4, 10_000, 2500),
    "QSNOW": (1e-3, 9000, 2500),
    "QGRAUP": (4e-3, 7500, 2200),
}


def misplaced(cells: Sequence[Cell], rng: np.random.Generator) -> list[Cell]:
    """The cells as one run has them: all shifted by about 10 km and 20 minutes, each resized."""
    east_km, north_km, late_s = rng.normal(0, (7, 7, 1200))
    return [
        replace(
            cell,
            born_s=cell.born_s + late_s,
            east_km=cell.east_km + east_km,
            north_km=cell.north_km + north_km,
            top_km=cell.top_km * rng.lognormal(0, 0.15),
        )
        for cell in cells
    ]


def atmosphere(cells: Sequence[Cell], grid: Grid, time_s: float) -> Atmosphere:
    strength = np.zeros(grid.shape)
    for cell in cells:
        if vigour := float(cell.intensity(time_s)) * (cell.top_km / _STORM_TOP_KM) ** 2:
            strength = np.maximum(strength, vigour * footprint(cell, grid, time_s))

    def everywhere(profile: np.ndarray) -> Image:
        return np.asarray(profile[:, None, None] * np.ones(grid.shape), np.float32)

    def in_cloud(peak: float, at_m: float, spread_m: float) -> Image:
        profile = peak * np.exp(-0.5 * ((_HEIGHT_M - at_m) / spread_m) ** 2)
        return np.asarray(everywhere(profile) * strength * (strength > 0.01), np.float32)

    return Atmosphere(
        height_m=everywhere(_HEIGHT_M),
        depth_m=everywhere(np.full(LEVELS, DEPTH_M)),
        temperature_k=everywhere(_SURFACE_K - _LAPSE_K_PER_M * _HEIGHT_M),
        density_kg_m3=everywhere(1.17 * np.exp(-_HEIGHT_M / _SCALE_HEIGHT_M)),
        w_m_s=in_cloud(_STORM_UPDRAUGHT_M_S, 7000, 3500),
        dbz=_STORM_DBZ * in_cloud(1, 3000, 5000) ** 0.3,
        mixing={name: in_cloud(*profile) for name, profile in _SPECIES.items()},
        land=np.ones(grid.shape, bool),
    )


def wrf_fields(cells: Sequence[Cell], grid: Grid, time_s: float) -> dict[str, Image]:
    """What the wrfout reader would give, without the file."""
    air = atmosphere(cells, grid, time_s)
    columns = {"ice_kg_m2": "QICE", "snow_kg_m2": "QSNOW", "graupel_kg_m2": "QGRAUP"}
    fields = {name: air.column_kg_m2(species) for name, species in columns.items()}
    return fields | {"lpi": lpi(air), "w_max_m_s": air.w_m_s.max(0), "dbz": air.dbz.max(0)}
