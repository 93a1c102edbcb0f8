"""Mill readings and strikes as arrays, as the readers and the simulator return them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fulmen_core.clock import to_datetime
from fulmen_core.geometry import Floats, Place
from fulmen_core.strikes import Strike

# The most that a `Strike` takes.
_MOST_UNCERTAINTY_KM = 2000.0


@dataclass(frozen=True)
class MillSeries:
    """One mill's readings in time order, in V/m, positive in fair weather.

    A reading is NaN exactly where its quality is `fault`. `time_s` is the POSIX stamp as the file
    gives it, and a reading is known `delay_s` later: 60 for a mean stamped at its minute's start.
    """

    station: str
    time_s: Floats
    field_v_per_m: Floats
    quality: NDArray[np.str_]
    cadence_s: float
    delay_s: float = 0.0

    @property
    def known_s(self) -> Floats:
        return self.time_s + self.delay_s


@dataclass(frozen=True)
class Strikes:
    """Lightning in time order. An event of unknown type is not `in_cloud`.

    Each entry of `extent` is a tuple of the other points that the flash reached, as (lat, lon).
    """

    time_s: Floats
    lat: Floats
    lon: Floats
    in_cloud: NDArray[np.bool_]
    uncertainty_km: Floats
    extent: NDArray[np.object_] = field(default_factory=lambda: np.empty(0, dtype=object))

    def __post_init__(self) -> None:
        if not len(self.extent):
            extent = np.empty(len(self), dtype=object)
            extent.fill(())
            object.__setattr__(self, "extent", extent)

    def __len__(self) -> int:
        return len(self.time_s)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        # Pickle would hold the GIL while it went through a million empty extents.
        bare = {} if self.extent.astype(bool).any() else {"extent": self.extent[:0]}
        return type(self), tuple((vars(self) | bare).values())

    def __getitem__(self, which: slice | NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))

    def between(self, start_s: float, end_s: float) -> Self:
        """Those from `start_s` up to but not including `end_s`."""
        return self[slice(*np.searchsorted(self.time_s, [start_s, end_s]))]

    def firsts(self) -> NDArray[np.bool_]:
        """Marks the first strike of each time, place and type, and so leaves out repeats."""
        columns = np.array([self.in_cloud, self.lon, self.lat, self.time_s])
        order, first = np.lexsort(columns), np.ones(len(self), bool)
        first[order[1:]] = np.diff(columns[:, order]).any(axis=0)
        return first

    def nearest_km(self, distance_km: Callable[[Floats, Floats], Floats]) -> Floats:
        """For each strike, the least `distance_km(lat, lon)` over its centre and its extent."""
        nearest_km = np.array(distance_km(self.lat, self.lon), dtype=float)
        wide = np.flatnonzero(self.extent)
        if len(wide):
            extents = self.extent[wide].tolist()
            lat, lon = np.array([point for extent in extents for point in extent]).T
            owners = np.repeat(wide, [len(extent) for extent in extents])
            np.minimum.at(nearest_km, owners, distance_km(lat, lon))
        return nearest_km

    def points(self) -> tuple[Floats, Floats, NDArray[np.intp]]:
        """The centres, then the extents: latitudes, longitudes and the number of their strike."""
        wide = np.flatnonzero(self.extent)
        extents = self.extent[wide].tolist()
        lat, lon = np.reshape([point for extent in extents for point in extent], (-1, 2)).T
        owners = np.append(np.arange(len(self)), np.repeat(wide, [len(one) for one in extents]))
        return np.append(self.lat, lat), np.append(self.lon, lon), owners

    def listed(self) -> list[Strike]:
        return [
            Strike(
                time=to_datetime(time_s),
                lat=lat,
                lon=lon,
                in_cloud=in_cloud,
                uncertainty_km=min(uncertainty_km, _MOST_UNCERTAINTY_KM),
                extent=list(extent),
            )
            for time_s, lat, lon, in_cloud, uncertainty_km, extent, *_ in zip(
                *(column.tolist() for column in vars(self).values()), strict=True
            )
        ]

    @staticmethod
    def of(strikes: Sequence[Strike]) -> "Strikes":
        rows = [(s.time.timestamp(), s.lat, s.lon, s.in_cloud, s.uncertainty_km) for s in strikes]
        time_s, lat, lon, in_cloud, uncertainty_km = np.array(rows, float).reshape(-1, 5).T
        extent = np.fromiter((tuple(s.extent) for s in strikes), object, len(rows))
        found = Strikes(time_s, lat, lon, in_cloud > 0, uncertainty_km, extent)
        return found[np.argsort(time_s, kind="stable")] if len(rows) > 1 else found

    @staticmethod
    def merged(parts: Sequence["Strikes"]) -> "Strikes":
        joined = Strikes.joined(parts)
        return joined[np.argsort(joined.time_s, kind="stable")]

    @staticmethod
    def joined(parts: Sequence["Strikes"]) -> "Strikes":
        """One after the other, which may not be in time order."""
        none = np.empty(0)
        columns = zip(
            (none, none, none, none.astype(bool), none, none.astype(object)),
            *(vars(part).values() for part in parts),
            strict=True,
        )
        return Strikes(*(np.concatenate(column) for column in columns))


@dataclass(frozen=True)
class CountedStrikes(Strikes):
    """Each stands for `count` strikes that fell at about its time and place."""

    count: Floats = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class FlashFile:
    """A satellite's flashes, the interval that they cover, and the point below the satellite.

    The interval is NaN if the file does not state it. `problem` says what could not be read, and
    `doubt` what the file itself warns of. With either there may have been more than `strikes`.
    """

    format: str
    strikes: Strikes
    start_s: float
    end_s: float
    nadir: Place
    problem: str | None = None
    doubt: str | None = None
