"""Simulated radar and model output, written in the formats that sites receive."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.io import netcdf_file

from fulmen_core.clock import to_datetime
from fulmen_models.physics.atmosphere import Atmosphere
from fulmen_models.readers.grid import Grid

_WRF_TIME = "%Y-%m-%d_%H:%M:%S"


def write_wrfout(path: Path, air: Atmosphere, grid: Grid, time_s: float, issued_s: float) -> None:
    """One time of one run, under WRF's names, staggering and base states."""
    pressure_pa = air.density_kg_m3 * 287.0 * air.temperature_k
    edges_m = np.concatenate([np.zeros((1, *grid.shape)), air.depth_m.cumsum(axis=0)])
    padded = np.pad(air.w_m_s, [(1, 1), (0, 0), (0, 0)])
    lat, lon = grid.lat_lon
    by_levels: dict[tuple[str, ...], dict[str, ArrayLike]] = {
        (): {"XLAT": lat, "XLONG": lon},
        ("bottom_top",): {
            "T": air.temperature_k * (1e5 / pressure_pa) ** (2 / 7) - 300,
            "P": 0,
            "PB": pressure_pa,
            "REFL_10CM": air.dbz,
            **air.mixing,
        },
        ("bottom_top_stag",): {"W": (padded[1:] + padded[:-1]) / 2, "PH": 0, "PHB": 9.81 * edges_m},
    }
    stamp = to_datetime(time_s).strftime(_WRF_TIME)
    sizes = {
        "Time": 1,
        "DateStrLen": len(stamp),
        "bottom_top": len(edges_m) - 1,
        "bottom_top_stag": len(edges_m),
        "south_north": grid.shape[0],
        "west_east": grid.shape[1],
    }
    with netcdf_file(path, "w") as file:
        file.TITLE = "SIMULATED BY FULMEN"
        file.SIMULATION_START_DATE = to_datetime(issued_s).strftime(_WRF_TIME)
        file.DX = file.DY = 1000 * grid.cell_km
        for name, size in sizes.items():
            file.createDimension(name, size)
        file.createVariable("Times", "c", ("Time", "DateStrLen"))[0] = list(stamp)
        for levels, fields in by_levels.items():
            axes = ("Time", *levels, "south_north", "west_east")
            for name, values in fields.items():
                file.createVariable(name, "f", axes)[0] = values
