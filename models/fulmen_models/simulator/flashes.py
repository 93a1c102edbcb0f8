"""Flashes, and the steps that they leave in the field."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fulmen_core.geometry import Floats
from fulmen_models.physics.charges import ground_field_v_per_m
from fulmen_models.simulator.cells import Cell

# A step rises in tenths of a second and recovers in tens of seconds, as in the INAOE storm. The
# slow term gives the curve no net area: between flashes the cloud replaces the charge it lost.
_DECAYS_S = np.array([0.1, 20.0, 100.0])
_WEIGHTS = np.array([-1.0, 1.25, -0.25])
_MEMORY_S = 1500.0


@dataclass(frozen=True)
class Flashes:
    """In time order. Each takes `charge_c` (negative as a rule) away from `height_km`.

    An in-cloud flash carries it by `moved_km` (east, north, up), and any other to the ground.
    """

    time_s: Floats
    east_km: Floats
    north_km: Floats
    height_km: Floats
    charge_c: Floats
    in_cloud: NDArray[np.bool_]
    moved_km: Floats

    def __len__(self) -> int:
        return len(self.time_s)

    def steps_v_per_m(self, east_km: float, north_km: float) -> Floats:
        """The change that each flash makes in the field at a point on the ground."""
        east, north = self.east_km - east_km, self.north_km - north_km
        taken = ground_field_v_per_m(self.charge_c, east, north, self.height_km)
        left = ground_field_v_per_m(
            self.charge_c, *(np.add([east, north, self.height_km], self.moved_km.T))
        )
        return np.where(self.in_cloud, left, 0.0) - taken

    def field_v_per_m(self, east_km: float, north_km: float, time_s: Floats) -> Floats:
        """The sum of all earlier steps, each as far as it has recovered."""
        first, last = np.searchsorted(self.time_s, [time_s.min() - _MEMORY_S, time_s.max()])
        if first == last:
            return np.zeros_like(time_s)
        flash_s = self.time_s[first:last]
        terms = self.steps_v_per_m(east_km, north_km)[first:last, None] * _WEIGHTS
        for index, kept in enumerate(np.exp(-np.diff(flash_s)[:, None] / _DECAYS_S)):
            terms[index + 1] += terms[index] * kept
        latest = np.searchsorted(flash_s, time_s) - 1
        since_s = np.where(latest < 0, np.inf, time_s - flash_s[latest])
        return np.asarray((terms[latest] * np.exp(-since_s[:, None] / _DECAYS_S)).sum(axis=1))


def draw_flashes(cells: Sequence[Cell], rng: np.random.Generator) -> Flashes:
    """A Poisson process that follows each cell's flash rate."""
    rows = [np.empty((6, 0))]
    for cell in cells:
        tries = rng.poisson(cell.flashes_per_min * cell.life_s / 60)
        time_s = cell.born_s + cell.life_s * rng.random(tries)
        time_s = time_s[rng.random(tries) * cell.flashes_per_min < cell.flash_rate_per_min(time_s)]
        count = len(time_s)
        east, north = cell.centre_km(time_s) + rng.normal(0, cell.radius_km / 2, (2, count))
        height_km = rng.normal(6.5, 0.8, count)
        charge_c = -rng.lognormal(np.log(9), 0.6, count)
        in_cloud = rng.random(count) >= cell.ground_share
        rows.append(np.array([time_s, east, north, height_km, charge_c, in_cloud]))
    table = np.concatenate(rows, axis=1)
    time_s, east, north, height_km, charge_c, in_cloud = table[:, np.argsort(table[0])]
    moved_km = rng.normal([0, 0, 3.5], [1.5, 1.5, 1.0], (len(time_s), 3))
    return Flashes(time_s, east, north, height_km, charge_c, in_cloud.astype(bool), moved_km)
