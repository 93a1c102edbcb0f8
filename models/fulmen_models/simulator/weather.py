"""Simulated weather: cells and their flashes over a fair-weather field."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fulmen_core.geometry import Floats, Place, Plane
from fulmen_models.readers.records import Strikes
from fulmen_models.simulator.cells import Cell
from fulmen_models.simulator.flashes import Flashes, draw_flashes

# The Kennedy mills: a median of 139 V/m that moves 6 V/m a minute, and storms that seldom pass
# 7 kV/m, because corona from the ground screens a stronger field.
_FAIR_V_PER_M = 140.0
_CORONA_V_PER_M = 7000.0
_RIPPLE_PERIODS_S = np.geomspace(40, 20_000, 12)
_RIPPLE_SHARES = 0.2 * (_RIPPLE_PERIODS_S / _RIPPLE_PERIODS_S[-1]) ** 0.35
_SAMPLES_S = np.arange(2.0, 60.0, 4.0)
_STRIKE_UNCERTAINTY_KM = 0.3


@dataclass(frozen=True)
class Weather:
    """Everything is a pure function of these three, so any sensor may ask in any order."""

    plane: Plane
    cells: tuple[Cell, ...]
    seed: int

    @cached_property
    def flashes(self) -> Flashes:
        return draw_flashes(self.cells, np.random.default_rng(self.seed))

    @cached_property
    def strikes(self) -> Strikes:
        """The flashes, row for row, at their true places."""
        flashes = self.flashes
        lat, lon = self.plane.to_degrees(flashes.east_km, flashes.north_km)
        uncertainty_km = np.full(len(flashes), _STRIKE_UNCERTAINTY_KM)
        return Strikes(flashes.time_s, lat, lon, flashes.in_cloud, uncertainty_km)

    def field_v_per_m(self, place: Place, time_s: ArrayLike) -> Floats:
        """The true field at the ground at one or more instants, positive in fair weather."""
        times = np.asarray(time_s, dtype=float).ravel()
        east, north = map(float, self.plane.to_km(place.lat, place.lon))
        clouds = np.zeros_like(times)
        for cell in self.cells:
            alive = (times > cell.born_s) & (times < cell.born_s + cell.life_s)
            if alive.any():
                clouds[alive] += cell.field_v_per_m(east, north, times[alive])
        field = (
            self._fair_v_per_m(place, times)
            + _CORONA_V_PER_M * np.tanh(clouds / _CORONA_V_PER_M)
            + self.flashes.field_v_per_m(east, north, times)
        )
        return field.reshape(np.shape(time_s))

    def minute_means_v_per_m(self, place: Place, start_s: ArrayLike) -> Floats:
        """The mean field over the minute that begins at each of `start_s`."""
        return np.asarray(self.field_v_per_m(place, np.add.outer(start_s, _SAMPLES_S)).mean(-1))

    def _fair_v_per_m(self, place: Place, time_s: Floats) -> Floats:
        rng = np.random.default_rng([self.seed, abs(hash((place.lat, place.lon)))])
        level = _FAIR_V_PER_M * rng.lognormal(0, 0.3)
        turns = time_s[:, None] / _RIPPLE_PERIODS_S + rng.random(len(_RIPPLE_PERIODS_S))
        return np.asarray(level * (1 + np.sin(2 * np.pi * turns) @ _RIPPLE_SHARES))
