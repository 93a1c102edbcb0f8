"""The records that every method reads, and the samples that it makes from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fulmen_core.geometry import Floats, Place
from fulmen_models.readers.grid import Grid
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.series import Series

VERSION = 1
HOUR_S, DAY_S = 3600.0, 86_400.0
YEAR_S = 365.2425 * DAY_S


@dataclass(frozen=True)
class MapSeries:
    """`values` is (time, layer, row, column), NaN where nothing was measured."""

    grid: Grid
    time_s: Floats
    values: NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Records:
    """`places` are the points to forecast for, or the mills. Strikes are complete in `covered`."""

    series: Series = field(default_factory=lambda: Series(np.empty(0), {}))
    maps: MapSeries | None = None
    strikes: Strikes = field(default_factory=lambda: Strikes.merged([]))
    covered: Floats = field(default_factory=lambda: np.empty((0, 2)))
    places: Mapping[str, Place] = field(default_factory=dict)

    def covers(self, start_s: Floats, end_s: Floats) -> NDArray[np.bool_]:
        opened = np.searchsorted(self.covered[:, 0], start_s, "right")
        return np.asarray(end_s <= np.r_[-np.inf, self.covered[:, 1]][opened])


@dataclass(frozen=True)
class Samples:
    """A row for each time and point at which the inputs are whole, made from the past alone.

    `point` numbers the records' places; it is 0 for a station or a whole network. `plain` is what
    the plain rule goes by: one category for each row, or a column for each candidate rule.
    """

    time_s: Floats
    point: NDArray[np.intp]
    inputs: NDArray[np.floating[Any]]
    plain: NDArray[Any]
    channels: Sequence[str]

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Samples":
        return Samples(
            self.time_s[rows], self.point[rows], self.inputs[rows], self.plain[rows], self.channels
        )


def whole_rows(time_s: Floats, columns: Mapping[str, Floats], plain: NDArray[Any]) -> Samples:
    """One site's table, less the rows that lack a value."""
    inputs = np.column_stack(list(columns.values())).astype(np.float32)
    samples = Samples(time_s, np.zeros(len(time_s), np.intp), inputs, plain, list(columns))
    return samples[np.flatnonzero(np.isfinite(inputs).all(axis=1))]


def cycle(name: str, time_s: Floats, period_s: float) -> dict[str, Floats]:
    angle = 2 * np.pi * time_s / period_s
    return {f"{name}_sin": np.sin(angle), f"{name}_cos": np.cos(angle)}


def rows_at(time_s: Floats, wanted_s: Floats, slack_s: float = 0.0) -> NDArray[np.intp]:
    """The last row within `slack_s` of each wanted time, or -1."""
    row = np.searchsorted(time_s, wanted_s + slack_s, "right") - 1
    return np.where(np.r_[time_s, -np.inf][row] >= wanted_s - slack_s, row, -1)


def month_number(time_s: Floats) -> NDArray[np.int64]:
    """Months since January 1970."""
    return time_s.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
