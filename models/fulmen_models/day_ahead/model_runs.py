"""The risk by a run of HRRR or WRF. One run gives words, and no chance.

A model puts its storms tens of km from the true ones, so a place is judged by its neighbourhood.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fulmen_core.area import Area
from fulmen_models.day_ahead.risk import Period, RiskForecast, RiskSource
from fulmen_models.gridded.input_ages import HOUR_S
from fulmen_models.readers.frames import HRRR_LIGHTNING, SiteFrame
from fulmen_models.readers.grid import Grid

# NOAA's chances of thunder are for lightning within 20 km. Blaylock and Horel (2020) found that
# HRRR's lightning keeps its skill past the second hour only over 60 km or more.
LIKELY_KM, POSSIBLE_KM = 20.0, 60.0
# Showers that never flash have a trace of LPI.
STORM_LPI_J_PER_KG = 1.0

Flashing = NDArray[np.float16]


@dataclass(frozen=True)
class RunFrame:
    """A frame of the run that began at `issued_s`, and that counts until `stale_s`."""

    issued_s: float
    stale_s: float
    frame: SiteFrame


@dataclass(frozen=True)
class Neighbourhood:
    """The grid's cells within `LIKELY_KM` and `POSSIBLE_KM` of an area, as flat indices."""

    near: NDArray[np.intp]
    around: NDArray[np.intp]


def neighbourhoods(grid: Grid, areas: Mapping[str, Area]) -> dict[str, Neighbourhood]:
    return {name: _neighbourhood(grid, area) for name, area in areas.items()}


def _neighbourhood(grid: Grid, area: Area) -> Neighbourhood:
    """Only the cells in a box around the area are measured."""
    *edge, _ = grid.cell_of(*area.outline(POSSIBLE_KM))
    row, column = np.meshgrid(
        *(
            np.arange(max(at.min() - 1, 0), min(at.max() + 2, side))
            for at, side in zip(edge, grid.shape, strict=True)
        ),
        indexing="ij",
    )
    lat, lon = grid.plane.to_degrees(grid.east_km[column], grid.north_km[row])
    km, cells = area.distances_km(lat, lon, POSSIBLE_KM), row * grid.shape[1] + column
    return Neighbourhood(cells[km <= LIKELY_KM], cells[km <= POSSIBLE_KM])


class ModelRuns:
    """For each run and hour, a map that is 1 where it has lightning, 0 if not, NaN if unseen."""

    def __init__(self, frames: Iterable[RunFrame]) -> None:
        by_run = defaultdict[tuple[RiskSource, float, float], list[SiteFrame]](list)
        for one in frames:
            if HRRR_LIGHTNING in one.frame.fields:
                by_run["hrrr", one.issued_s, one.stale_s].append(one.frame)
            elif "lpi" in one.frame.fields:
                by_run["wrf", one.issued_s, one.stale_s].append(one.frame)
        self._runs = {
            key: _hrrr_hours(run) if key[0] == "hrrr" else _wrf_hours(run)
            for key, run in by_run.items()
        }

    def at(self, cells: Neighbourhood) -> list[RiskForecast]:
        return [
            RiskForecast(*key, list(_periods(hours, cells))) for key, hours in self._runs.items()
        ]


def _periods(hours: Mapping[float, Flashing], cells: Neighbourhood) -> Iterator[Period]:
    for end_s, lightning in hours.items():
        if (lightning.flat[cells.near] == 1).any():
            yield Period(end_s - HOUR_S, end_s, "likely")
        elif (lightning.flat[cells.around] == 1).any():
            yield Period(end_s - HOUR_S, end_s, "possible")
        elif np.isfinite(lightning.flat[cells.near]).all():
            yield Period(end_s - HOUR_S, end_s, "unlikely")


def _hrrr_hours(frames: Iterable[SiteFrame]) -> dict[float, Flashing]:
    """By the hour's end. Its field is the highest in the hour that ends at the frame's time."""
    hours: dict[float, Flashing] = {}
    for frame in frames:
        flashing = np.sign(frame.fields[HRRR_LIGHTNING].clip(0)).astype(np.float16)
        hours[frame.time_s] = np.fmax(flashing, hours.get(frame.time_s, flashing))
    return hours


def _wrf_hours(frames: Iterable[SiteFrame]) -> dict[float, Flashing]:
    """By the hour's end. A frame is one moment, so one on the hour counts on both sides of it."""
    hours: dict[float, Flashing] = {}
    reached = set()
    for frame in frames:
        lpi, time_s = frame.fields["lpi"], round(frame.time_s / 60) * 60
        flashing = np.where(np.isnan(lpi), lpi, lpi >= STORM_LPI_J_PER_KG).astype(np.float16)
        ends_s = math.ceil(time_s / HOUR_S) * HOUR_S, (time_s // HOUR_S + 1) * HOUR_S
        for end_s in ends_s:
            hours[end_s] = np.fmax(flashing, hours.get(end_s, flashing))
        # A run that stops early in an hour says too little of it.
        if ends_s[0] - time_s <= HOUR_S / 2:
            reached.add(ends_s[0])
    return {end_s: hours[end_s] for end_s in reached}
