"""What is known at one moment on one grid: the input of every gridded forecast."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fulmen_core.errors import InputError
from fulmen_core.geometry import Floats, Place, Plane
from fulmen_models.gridded.dots import CELL_KM, Dots
from fulmen_models.gridded.input_ages import INPUT_AGES
from fulmen_models.gridded.motion import Maps
from fulmen_models.readers.frames import SiteFrame
from fulmen_models.readers.grid import Grid, Window
from fulmen_models.readers.records import CountedStrikes, Strikes

# An hour's travel for a fast storm.
MARGIN_KM = 112.0
MAX_SPAN_KM = 2000.0
# This far from its origin, the flat map stretches distances across the line to the origin by 7%.
MAX_REACH_KM = 4000.0
_CENTRING_ROUNDS = 4
_ROUND_KM = 32 * CELL_KM


def grid_around(places: Sequence[Place], margin_km: float = MARGIN_KM) -> Grid:
    """A grid that holds every storm within an hour of the places. Its sides are even."""
    plane = Plane(places[0])
    km = np.array(plane.to_km([place.lat for place in places], [place.lon for place in places]))
    low, high = km.min(axis=1), km.max(axis=1)
    if (high - low).max() > MAX_SPAN_KM:
        raise InputError(f"one forecast grid can span {MAX_SPAN_KM:.0f} km at most")
    columns, rows = (2 * math.ceil((half + margin_km) / CELL_KM) for half in (high - low) / 2)
    east_km, north_km = (low + high) / 2
    return Grid(plane, CELL_KM, (rows, columns), (float(east_km), float(north_km)))


def wide_grid_around(lat: Floats, lon: Floats) -> Grid:
    """A grid for places that are over `MAX_SPAN_KM` apart. It is forecast in windows.

    Its origin and its edges are round numbers, so that few changes to the places change it.
    """
    plane = Plane(Place(float(lat[0]), float(lon[0])))
    for _ in range(_CENTRING_ROUNDS):
        km = np.array(plane.to_km(lat, lon))
        middle = plane.to_degrees(*(km.min(axis=1) + km.max(axis=1)) / 2)
        plane = Plane(Place(*map(float, middle)))
    plane = Plane(Place(float(round(plane.origin.lat)), float(round(plane.origin.lon))))
    km = np.array(plane.to_km(lat, lon))
    if np.hypot(*km).max() > MAX_REACH_KM:
        raise InputError(f"a forecast grid reaches {MAX_REACH_KM:.0f} km from its middle at most")
    low = np.floor((km.min(axis=1) - MARGIN_KM) / _ROUND_KM) * _ROUND_KM
    high = np.ceil((km.max(axis=1) + MARGIN_KM) / _ROUND_KM) * _ROUND_KM
    columns, rows = (round(side_km / CELL_KM) for side_km in high - low)
    east_km, north_km = (low + high) / 2
    return Grid(plane, CELL_KM, (rows, columns), (float(east_km), float(north_km)))


def is_wide(grid: Grid) -> bool:
    """Whether it is larger than any that `grid_around` gives."""
    return max(grid.shape) * grid.cell_km > MAX_SPAN_KM + 2 * MARGIN_KM


def position(grid: Grid, lat: ArrayLike, lon: ArrayLike) -> tuple[Floats, Floats]:
    """Row and column, which are whole numbers at the centres of cells."""
    east_km, north_km = grid.plane.to_km(lat, lon)
    return (north_km - grid.north_km[0]) / grid.cell_km, (east_km - grid.east_km[0]) / grid.cell_km


@dataclass(frozen=True)
class Scene:
    """`strikes` is None when no feed reports, and `watched` marks the cells that its feeds span.

    `frames` are by kind, and on `grid`. The strikes fell `strike_lag_s` earlier than they say.
    """

    grid: Grid
    now_s: float
    strikes: Strikes | None = None
    frames: Mapping[str, Sequence[SiteFrame]] = field(default_factory=dict)
    watched: NDArray[np.bool_] | bool = True
    strike_lag_s: float = 0.0
    wanted: Window | None = None
    """A forecast may leave out the cells outside this."""

    def dots(self, from_age_s: float, to_age_s: float) -> Dots:
        if self.strikes is None:
            return Dots(*np.empty((3, 0)))
        strikes = self.strikes.between(self.now_s - to_age_s, self.now_s - from_age_s)
        row, column = position(self.grid, strikes.lat, strikes.lon)
        count = strikes.count if isinstance(strikes, CountedStrikes) else None
        return Dots(self.now_s - strikes.time_s, row, column, count)

    def maps(self, kind: str, name: str, times_s: Floats, within_s: float | None = None) -> Maps:
        """A map for each time. Each cell comes from the nearest frame that has it, or is NaN.

        A frame counts if it is `within_s` of the time: by default, its kind's tolerance.
        """
        maps = np.full((len(times_s), *self.grid.shape), np.nan, np.float32)
        frames = self._known(kind, name)
        apart_s = np.abs(np.subtract.outer(times_s, [frame.time_s for frame in frames]))
        for values, gaps_s in zip(maps, apart_s, strict=True):
            near = np.flatnonzero(gaps_s <= (within_s or INPUT_AGES[kind].tolerance_s))
            for *_, index in sorted((gaps_s[i], -frames[i].known_s, i) for i in near):
                if not (missing := np.isnan(values)).any():
                    break
                np.copyto(values, frames[index].fields[name], where=missing)
        return maps

    def past(self, kind: str, name: str, count: int, step_s: float) -> Maps:
        """Evenly spaced maps that end with the newest frame; all NaN if that is stale."""
        end_s = max(self.times_s(kind, name), default=math.inf)
        return self.maps(kind, name, end_s - step_s * np.arange(count)[::-1])

    def times_s(self, kind: str, name: str) -> Floats:
        """Of the recent frames that have this field, in order. None while the newest is stale."""
        ages = INPUT_AGES[kind]
        times_s = np.unique([frame.time_s for frame in self._known(kind, name)])
        fresh = (self.now_s - times_s <= ages.stale_s).any()
        return np.asarray(times_s[fresh & (self.now_s - times_s <= ages.back_s)])

    def _known(self, kind: str, name: str) -> list[SiteFrame]:
        frames = self.frames.get(kind, ())
        return [frame for frame in frames if frame.known_s <= self.now_s and name in frame.fields]
