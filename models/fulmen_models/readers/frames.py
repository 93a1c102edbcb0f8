"""One moment of radar, satellite, model or station data, and how it goes on the site's grid."""

import functools
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fulmen_core.errors import InputError
from fulmen_models.readers.grid import Grid, Window
from fulmen_models.readers.meshes import Mesh, Stations

FrameKind = Literal["radar", "satellite", "wrf", "weather"]
Image = NDArray[np.float32]

NO_ECHO_DBZ = 0.0
# The strength of echo whose top `core_top_m` gives.
CORE_DBZ = 40.0
# McCaul's lightning threat. Of the models that Fulmen reads, only HRRR has it.
HRRR_LIGHTNING = "flashes_km2_5min"
# About how long after its start the last hour of an HRRR run is published.
HRRR_READY_S = 5400.0
_MOST_SAMPLES_ACROSS = 8
_BAND_POINTS = 500_000
_PEAKS = ("lpi", "w_max_m_s", HRRR_LIGHTNING, "hour_w_max_m_s", "hour_minus10c_dbz")
# A young core is smaller than a cell, so a mean would hide it. One pixel may be clutter, so these
# take the highest value that a third of some square of `_CORE_SIDE_KM` reaches.
_CORES = ("minus10c_dbz", "core_top_m")
_CORE_SIDE_KM = 3.0


@dataclass(frozen=True)
class Frame:
    """NaN is missing, and never means calm. `mesh` is None where a file gives no position.

    Fields by kind. radar: dbz; dbz_1 to dbz_9 from a stack of nine heights; core_top_m from a
    volume; or only minus10c_dbz. satellite: ir_k. wrf: lpi, dbz, w_max_m_s, ice_kg_m2, snow_kg_m2,
    graupel_kg_m2, freezing_level_m, minus10c_level_m, ground_m. HRRR has dbz, those heights,
    cape_j_kg, and the highest in the past hour of flashes_km2_5min, hour_w_max_m_s,
    hour_graupel_kg_m2 and hour_minus10c_dbz. weather: temperature_c, humidity_pct, pressure_hpa.
    Heights are above sea level.

    A model's frame is valid at `time_s` and comes from the run that began at `issued_s`.
    """

    kind: FrameKind
    format: str
    source: str
    time_s: float
    fields: Mapping[str, Image]
    mesh: Mesh | Stations | None
    issued_s: float | None = None

    def __str__(self) -> str:
        return self.source

    @property
    def known_s(self) -> float:
        """When a hub could first have had it, for a replay or for training."""
        made_s = self.issued_s or self.time_s
        wait_s = HRRR_READY_S if HRRR_LIGHTNING in self.fields else 0.0
        return math.nextafter(made_s + wait_s, math.inf)

    def on(self, grid: Grid) -> dict[str, Image]:
        """A cell is missing unless at least half of it has data, or a station lies in it."""
        if self.mesh is None:
            raise InputError(f"{self.source}: the file gives no position on the Earth")
        if isinstance(self.mesh, Stations):
            return {name: _scatter(self.mesh, values, grid) for name, values in self.fields.items()}
        return {name: _sampled(name, image, self.mesh, grid) for name, image in self.fields.items()}


@dataclass(frozen=True)
class SiteFrame:
    """A frame on the site's grid, and when it became known."""

    time_s: float
    known_s: float
    fields: Mapping[str, Image]

    def part(self, window: Window) -> "SiteFrame":
        fields = LazyFields(list(self.fields), lambda name: self.fields[name][window.cells])
        return SiteFrame(self.time_s, self.known_s, fields)


class LazyFields(Mapping[str, Image]):
    """Fields that `read` gives only when they are wanted."""

    def __init__(self, names: Collection[str], read: Callable[[str], Image]) -> None:
        self._names, self._read = names, read

    def __getitem__(self, name: str) -> Image:
        if name not in self._names:
            raise KeyError(name)
        return self._read(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def dbz_of_rain(rate_mm_per_h: Image) -> Image:
    """Marshall and Palmer's Z = 200 R^1.6."""
    return np.asarray(10 * np.log10(np.maximum(200 * np.maximum(rate_mm_per_h, 0) ** 1.6, 1)))


def rain_of_dbz(dbz: Image) -> Image:
    """In mm/h: the inverse of `dbz_of_rain`."""
    return np.asarray((10 ** (dbz / 10) / 200) ** (1 / 1.6))


def _sampled(name: str, image: Image, mesh: Mesh, grid: Grid) -> Image:
    """Each cell's value, from the pixels under evenly spread points in it."""
    needed = math.inf if name in _CORES else math.ceil(grid.cell_km / mesh.spacing_km - 0.01)
    across = int(min(needed, _MOST_SAMPLES_ACROSS)) or 1
    pixels = _pixels(mesh, grid.finer(across))
    fine = np.where(pixels < 0, np.nan, image.ravel()[pixels])
    if name in _CORES:
        side = math.ceil(_CORE_SIDE_KM * across / grid.cell_km)
        spread = ndimage.rank_filter(np.nan_to_num(fine), -math.ceil(side**2 / 3), side)
        fine = np.minimum(fine, spread)
    rows, columns = grid.shape
    by_cell = fine.reshape(rows, across, columns, across).swapaxes(1, 2)
    return _reduce(name, by_cell.reshape(rows, columns, -1))


@functools.lru_cache(maxsize=2)
def _pixels(mesh: Mesh, grid: Grid) -> NDArray[np.int32]:
    """In bands, as a wide site has millions of points and each takes 80 bytes on the way."""
    bands = np.array_split(grid.north_km, math.ceil(math.prod(grid.shape) / _BAND_POINTS))
    places = (grid.plane.to_degrees(grid.east_km[None, :], band[:, None]) for band in bands)
    return np.concatenate([mesh.pixel_at(*place).astype(np.int32) for place in places])


def _reduce(name: str, samples: Image) -> Image:
    count = np.isfinite(samples).sum(axis=-1)
    if name in (*_PEAKS, *_CORES):
        value = np.fmax.reduce(samples, axis=-1)
    elif name.startswith("dbz"):
        # Echo power adds; decibels do not.
        power = np.nansum(10 ** (samples / 10), axis=-1) / np.maximum(count, 1)
        value = 10 * np.log10(np.maximum(power, 1))
    else:
        value = np.nansum(samples, axis=-1) / np.maximum(count, 1)
    return np.where(2 * count >= samples.shape[-1], value, np.nan).astype(np.float32)


def _scatter(stations: Stations, values: Image, grid: Grid) -> Image:
    row, column, inside = grid.cell_of(stations.lat, stations.lon)
    known = inside & np.isfinite(values)
    total, count = np.zeros((2, *grid.shape))
    np.add.at(total, (row[known], column[known]), values[known])
    np.add.at(count, (row[known], column[known]), 1)
    return np.asarray(total / np.where(count, count, np.nan), dtype=np.float32)
