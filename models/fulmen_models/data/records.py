"""What the table readers and the simulator hand to everything else."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fulmen_core.geometry import Floats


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
    """Lightning in time order. An event of unknown type is not `in_cloud`."""

    time_s: Floats
    lat: Floats
    lon: Floats
    in_cloud: NDArray[np.bool_]
    uncertainty_km: Floats

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, which: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Strikes":
        return Strikes(*(column[which] for column in vars(self).values()))

    def between(self, start_s: float, end_s: float) -> "Strikes":
        """Those from `start_s` up to but not including `end_s`."""
        return self[slice(*np.searchsorted(self.time_s, [start_s, end_s]))]

    @staticmethod
    def merged(parts: Sequence["Strikes"]) -> "Strikes":
        none = np.empty(0)
        columns = zip(
            (none, none, none, none.astype(bool), none),
            *(vars(part).values() for part in parts),
            strict=True,
        )
        joined = Strikes(*(np.concatenate(column) for column in columns))
        return joined[np.argsort(joined.time_s, kind="stable")]
