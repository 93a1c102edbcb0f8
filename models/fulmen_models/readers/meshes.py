"""Where the pixels of a weather file lie on the Earth."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyproj
from numpy.typing import NDArray
from scipy.spatial import KDTree

from fulmen_core.geometry import EARTH_RADIUS_KM, Floats, Place, Plane, great_circle_km, in_space_km

KM_PER_DEGREE = np.pi * EARTH_RADIUS_KM / 180

Pixels = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Mesh:
    """`pixel_at(lat, lon)` gives indices into the flattened image, and -1 outside it.

    `axes` has the two arrays that the mesh was made from, by name, with that of the rows first.
    """

    pixel_at: Callable[[Floats, Floats], Pixels]
    spacing_km: float
    centre: Place
    axes: dict[str, Floats]
    crs: pyproj.CRS | None = None


@dataclass(frozen=True, eq=False)
class Stations:
    """Values at scattered places, which say nothing about the ground between them."""

    lat: Floats
    lon: Floats


def geographic(lat_axis: Floats, lon_axis: Floats) -> Mesh:
    """Rows along `lat_axis` and columns along `lon_axis`, each in either direction."""
    lon_axis = np.unwrap(lon_axis, period=360)
    middle = float(lon_axis.mean())

    def pixel_at(lat: Floats, lon: Floats) -> Pixels:
        near = (lon - middle + 180) % 360 - 180 + middle
        return _flat(along(lat_axis, lat), along(lon_axis, near), len(lon_axis))

    centre = Place(float(lat_axis.mean()), (middle + 180) % 360 - 180)
    return Mesh(
        pixel_at, _step(lat_axis) * KM_PER_DEGREE, centre, {"lat": lat_axis, "lon": lon_axis}
    )


def projected(crs: pyproj.CRS, y_m: Floats, x_m: Floats) -> Mesh:
    to_map = pyproj.Transformer.from_crs(crs.geodetic_crs, crs, always_xy=True)
    unit_m = crs.axis_info[0].unit_conversion_factor

    def pixel_at(lat: Floats, lon: Floats) -> Pixels:
        x, y = to_map.transform(lon, lat)
        return _flat(along(y_m, y * unit_m), along(x_m, x * unit_m), len(x_m))

    lon, lat = to_map.transform(x_m.mean() / unit_m, y_m.mean() / unit_m, direction="INVERSE")
    centre = Place(float(lat), float(lon))
    return Mesh(pixel_at, _step(y_m) / 1000, centre, {"y": y_m, "x": x_m}, crs)


def curvilinear(lat: Floats, lon: Floats) -> Mesh:
    """From each pixel's own position, which holds for any projection and for a moving nest."""
    steps_km = [
        float(np.nanmedian(great_circle_km(a[1:], b[1:], a[:-1], b[:-1])))
        for a, b in ((lat, lon), (lat.T, lon.T))
    ]
    placed = np.flatnonzero(np.isfinite(lat + lon))

    @functools.cache
    def tree() -> KDTree:
        return KDTree(in_space_km(lat.flat[placed], lon.flat[placed]), balanced_tree=False)

    def pixel_at(at_lat: Floats, at_lon: Floats) -> Pixels:
        # Half a pixel's diagonal, with room for a map scale that varies across the image.
        reach_km = 0.6 * float(np.linalg.norm(steps_km))
        _, nearest = tree().query(in_space_km(at_lat, at_lon), distance_upper_bound=reach_km)
        return np.asarray(np.append(placed, -1)[nearest])

    middle = lat.shape[0] // 2, lat.shape[1] // 2
    centre = Place(float(lat[middle]), float(lon[middle]))
    return Mesh(pixel_at, min(steps_km), centre, {"lat": lat, "lon": lon})


def polar(site: Place, rays: int, ground_km: Floats) -> Mesh:
    """Rows are equal sectors clockwise from north, and columns are distances from the site."""

    def pixel_at(lat: Floats, lon: Floats) -> Pixels:
        east_km, north_km = Plane(site).to_km(lat, lon)
        ray = np.floor(np.arctan2(east_km, north_km) / (2 * np.pi) * rays).astype(np.intp) % rays
        return _flat(ray, along(ground_km, np.hypot(east_km, north_km)), len(ground_km))

    axes = {"azimuth": (np.arange(rays) + 0.5) * 360 / rays, "range": ground_km}
    return Mesh(pixel_at, _step(ground_km), site, axes)


def _step(axis: Floats) -> float:
    return float(abs(axis[-1] - axis[0]) / (len(axis) - 1))


def along(axis: Floats, values: Floats) -> Pixels:
    """The index of the nearest point of an axis, and -1 more than half a step beyond its ends."""
    rising = axis if axis[-1] > axis[0] else axis[::-1]
    padded = np.concatenate([[2 * rising[0] - rising[1]], rising, [2 * rising[-1] - rising[-2]]])
    index = np.searchsorted((padded[1:] + padded[:-1]) / 2, values, side="right") - 1
    inside = (index >= 0) & (index < len(axis))
    return np.where(inside, index if rising is axis else len(axis) - 1 - index, -1)


def _flat(row: Pixels, column: Pixels, width: int) -> Pixels:
    return np.where((row < 0) | (column < 0), -1, row * width + column)
