"""One moment of radar, satellite, model or station data, and how it goes on the site's grid."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fulmen_core.errors import InputError
from fulmen_models.readers.grid import Grid, Window
from fulmen_models.readers.meshes import Mesh, Stations
from fulmen_models.readers.sampling import Summary, sampled

FrameKind = Literal["radar", "satellite", "wrf", "weather"]
Image = NDArray[np.float32]

NO_ECHO_DBZ = 0.0
# The strength of echo whose top `core_top_m` gives.
CORE_DBZ = 40.0
# McCaul's lightning threat. Of the models that Fulmen reads, only HRRR has it.
HRRR_LIGHTNING = "flashes_km2_5min"
# About how long after its start the last hour of an HRRR run is published.
HRRR_READY_S = 5400.0
_PEAKS = ("lpi", "w_max_m_s", HRRR_LIGHTNING, "hour_w_max_m_s", "hour_minus10c_dbz")
_CORES = ("minus10c_dbz", "core_top_m")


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
        return {
            name: sampled(_summary(name), image, self.mesh, grid)
            for name, image in self.fields.items()
        }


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


def _summary(name: str) -> Summary:
    if name in _CORES:
        return "core"
    return "peak" if name in _PEAKS else "echo" if name.startswith("dbz") else "mean"


def _scatter(stations: Stations, values: Image, grid: Grid) -> Image:
    row, column, inside = grid.cell_of(stations.lat, stations.lon)
    known = inside & np.isfinite(values)
    total, count = np.zeros((2, *grid.shape))
    np.add.at(total, (row[known], column[known]), values[known])
    np.add.at(count, (row[known], column[known]), 1)
    return np.asarray(total / np.where(count, count, np.nan), dtype=np.float32)
