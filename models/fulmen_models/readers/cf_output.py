"""Writing maps on a site's grid as CF netCDF, which needs no extra."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyproj
from numpy.typing import ArrayLike
from scipy.io import netcdf_file

from fulmen_core.files import replacing
from fulmen_core.geometry import EARTH_RADIUS_KM
from fulmen_models.readers.grid import Grid


@dataclass(frozen=True)
class Layer:
    """`values` is (time, row, column), with NaN for missing."""

    values: ArrayLike
    units: str
    long_name: str


def write_maps(
    path: Path,
    grid: Grid,
    times_s: Sequence[float],
    layers: Mapping[str, Layer],
    source: str,
    *,
    compact: bool = False,
) -> None:
    """A reader never sees a half-written file under `path`.

    A `compact` file holds values from 0 to 1 in whole hundredths, and no cell's lat and lon.
    """
    coordinates: dict[str, tuple[tuple[str, ...], ArrayLike, str, str]] = {
        "time": (("time",), times_s, "seconds since 1970-01-01 00:00:00", "time"),
        "y": (("y",), grid.north_km * 1000, "m", "projection_y_coordinate"),
        "x": (("x",), grid.east_km * 1000, "m", "projection_x_coordinate"),
    }
    if not compact:
        lat, lon = grid.lat_lon
        coordinates["lat"] = (("y", "x"), lat, "degrees_north", "latitude")
        coordinates["lon"] = (("y", "x"), lon, "degrees_east", "longitude")
    with replacing(path) as draft, netcdf_file(draft, "w", version=2) as file:
        file.Conventions, file.source = "CF-1.8", source
        for name, size in zip(("time", "y", "x"), (len(times_s), *grid.shape), strict=True):
            file.createDimension(name, size)
        for name, (axes, values, units, standard_name) in coordinates.items():
            variable = file.createVariable(name, "d", axes)
            variable[:], variable.units, variable.standard_name = values, units, standard_name
        crs = file.createVariable("crs", "i", ())
        crs.data[...] = 0
        for name, value in _grid_mapping(grid).items():
            # Left to itself, the library would round a number to single precision.
            setattr(crs, name, value if isinstance(value, str) else np.float64(value))
        for name, layer in layers.items():
            variable = file.createVariable(name, "b" if compact else "f", ("time", "y", "x"))
            if compact:
                variable[:] = np.nan_to_num(np.rint(np.multiply(layer.values, 100)), nan=-1)
                variable._FillValue, variable.scale_factor = np.int8(-1), np.float64(0.01)
            else:
                variable[:], variable._FillValue = layer.values, np.float32("nan")
                variable.coordinates = "lat lon"
            variable.units, variable.long_name = layer.units, layer.long_name
            variable.grid_mapping = "crs"


def _grid_mapping(grid: Grid) -> dict[str, str | float]:
    origin = grid.plane.origin
    crs = pyproj.CRS(proj="aeqd", lat_0=origin.lat, lon_0=origin.lon, R=1000 * EARTH_RADIUS_KM)
    return crs.to_cf()
