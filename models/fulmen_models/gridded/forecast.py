"""A forecast on a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from fulmen_models.gridded.motion import Maps, interpolated
from fulmen_models.gridded.scene import position
from fulmen_models.readers.cf_output import Layer, write_maps
from fulmen_models.readers.grid import Grid

# A variable's prefix, units and long name.
_LAYERS = {
    "nowcast": ("p", "1", "probability of lightning within 8 km in the next {} minutes"),
    "outlook": ("p", "1", "probability of lightning within 8 km in the hour to minute {}"),
    "lpi": ("lpi", "J kg-1", "highest lightning potential within 8 km in the hour to minute {}"),
}


@dataclass(frozen=True)
class Forecast:
    """`values` is (horizon, row, column), and NaN where no input sees.

    Where radar has changed a nowcast, `without_carrying` is what it was before.
    """

    kind: Literal["nowcast", "outlook", "lpi"]
    grid: Grid
    time_s: float
    horizons_s: Sequence[float]
    values: Maps
    inputs: tuple[str, ...]
    models: tuple[str, ...]
    without_carrying: "Forecast | None" = None

    def at(self, lat: ArrayLike, lon: ArrayLike) -> Maps:
        """The values at these places, as (horizon, place)."""
        return self.at_cells(position(self.grid, np.atleast_1d(lat), np.atleast_1d(lon)))

    def at_cells(self, cells: ArrayLike) -> Maps:
        """The same, for rows and columns that need not be whole."""
        places, (rows, columns) = np.asarray(cells, float), self.values.shape[1:]
        inside = ((places >= 0) & (places <= [[rows - 1], [columns - 1]])).all(axis=0)
        return interpolated(self.values, np.where(inside, places, np.nan)).astype(self.values.dtype)


def write_forecasts(path: Path, forecasts: Sequence[Forecast], *, compact: bool = False) -> None:
    """Writes CF netCDF. The forecasts must be of one kind and on one grid."""
    first = forecasts[0]
    prefix, units, long_name = _LAYERS[first.kind]
    layers = {
        f"{prefix}{minutes}": Layer(
            [one.values[index] for one in forecasts], units, long_name.format(minutes)
        )
        for index, minutes in enumerate(round(horizon_s / 60) for horizon_s in first.horizons_s)
    }
    models = dict.fromkeys(model for one in forecasts for model in one.models)
    times_s = [one.time_s for one in forecasts]
    write_maps(path, first.grid, times_s, layers, " ".join(["Fulmen", *models]), compact=compact)
