"""The field between the mills, by ordinary kriging in its dual form.

The costly parts depend on where the working mills stand and not on what they read, so they are
kept, and an update is two matrix products.
"""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from fulmen_core.geometry import Floats, Place, Plane
from fulmen_core.units import MILL_REACH_KM
from fulmen_hub.decide.locate.threats import THREAT_V_PER_M, ThreatTracker
from fulmen_hub.decide.locate.variogram import Variogram, VariogramFit
from fulmen_hub.messages.located import FieldGrid, FieldMap

# Mills closer than this are one site: their rows would make the system singular.
_SAME_SITE_KM = 0.05
# Mills that happen to agree do not show that the field is the same far from them.
_LEAST_SILL_SHARE = 0.25


class _Solve:
    """Everything that follows from the working sites and the variogram."""

    def __init__(self, sites_km: Floats, cells_km: FieldGrid, variogram: Variogram) -> None:
        self.inverse = np.linalg.inv(variogram.system(sites_km))
        self.basis = np.ones((len(sites_km) + 1, len(cells_km)), dtype=np.float32)
        self.basis[:-1] = variogram.correlation(sites_km.astype(np.float32), cells_km)
        explained = np.einsum("ij,ij->j", self.inverse.astype(np.float32) @ self.basis, self.basis)
        self.unit_error = np.sqrt(np.maximum(1 - explained, 0))


class Kriging:
    """Maps `cells` x `cells` points out to `half_width_km`: by default, all that the mills see."""

    def __init__(
        self,
        plane: Plane,
        mills: Mapping[str, Place],
        half_width_km: float | None = None,
        cells: int = 200,
    ) -> None:
        self._plane = plane
        self._sites_km, self._site_of = _sites(plane, mills)
        half_width_km = half_width_km or np.abs(self._sites_km).max(initial=0) + MILL_REACH_KM
        self._axis_km = np.linspace(-half_width_km, half_width_km, cells)
        east_km, north_km = np.meshgrid(self._axis_km, self._axis_km)
        self._cells_km = np.column_stack([east_km.ravel(), north_km.ravel()]).astype(np.float32)
        self._sees = np.array(
            [np.hypot(east_km - x, north_km - y) <= MILL_REACH_KM for x, y in self._sites_km], bool
        ).reshape(-1, cells, cells)
        self._fit = VariogramFit()
        self._tracker = ThreatTracker(plane, self._axis_km)
        self._solved: tuple[tuple[list[int], Variogram], _Solve, NDArray[np.bool_]] | None = None

    @property
    def variogram(self) -> Variogram:
        return self._fit.variogram

    def update(self, field_v_per_m: Mapping[str, float], time_s: float) -> FieldMap:
        """Maps the readings of the working mills.

        A mill that is left out or NaN counts as absent.
        """
        readings: dict[int, list[float]] = {}
        for mill, site in self._site_of.items():
            if math.isfinite(value := field_v_per_m.get(mill, math.nan)):
                readings.setdefault(site, []).append(value)
        if readings:
            field, uncertainty, strength = self._krige(readings, time_s)
        else:
            strength = np.zeros(self._sees.shape[1:], dtype=np.float32)
            field = uncertainty = np.full_like(strength, np.nan)
        threats = self._tracker.update(strength, time_s)
        return FieldMap(time_s, self._plane, self._axis_km, field, uncertainty, threats)

    def _krige(
        self, readings: dict[int, list[float]], time_s: float
    ) -> tuple[FieldGrid, FieldGrid, FieldGrid]:
        sites = list(readings)
        field = np.array([sum(values) / len(values) for values in readings.values()])
        # Between +5 and -5 kV/m the field passes through zero, and the danger does not.
        strength = np.array([max(map(abs, values)) for values in readings.values()])
        key = sites, self._fit.update(self._sites_km[sites], field, time_s)
        if self._solved is None or self._solved[0] != key:
            solve = _Solve(self._sites_km[sites], self._cells_km, key[1])
            self._solved = key, solve, np.asarray(self._sees[sites].any(axis=0))
        _, solve, seen = self._solved
        dual = np.stack([field, strength]) @ solve.inverse[:-1]
        sill = max(
            dual[0, :-1] @ field / max(len(sites) - 1, 1), _LEAST_SILL_SHARE * np.mean(strength**2)
        )
        field_grid, strength_grid = (dual.astype(np.float32) @ solve.basis).reshape(2, *seen.shape)
        error_grid = math.sqrt(sill) * solve.unit_error.reshape(seen.shape)
        # Outside the network kriging tends to the mean, which would show a threat beyond a calm
        # mill.
        near_strong_mill = self._sees[np.array(sites)[strength >= THREAT_V_PER_M]].any(axis=0)
        return (
            np.where(seen, field_grid, np.nan),
            np.where(seen, error_grid, np.nan),
            np.where(near_strong_mill, strength_grid, 0),
        )


def _sites(plane: Plane, mills: Mapping[str, Place]) -> tuple[Floats, dict[str, int]]:
    sites_km: list[tuple[float, ...]] = []
    site_of = {}
    for mill, place in mills.items():
        at_km = tuple(map(float, plane.to_km(place.lat, place.lon)))
        shared = (n for n, site in enumerate(sites_km) if math.dist(site, at_km) < _SAME_SITE_KM)
        site_of[mill] = next(shared, len(sites_km))
        if site_of[mill] == len(sites_km):
            sites_km.append(at_km)
    return np.reshape(sites_km, (-1, 2)), site_of


def kriging_for(mills: Mapping[str, Place]) -> Kriging:
    around = Plane(next(iter(mills.values())))
    east_km, north_km = around.to_km(*np.transpose([(p.lat, p.lon) for p in mills.values()]))
    middle = around.to_degrees(*((km.min() + km.max()) / 2 for km in (east_km, north_km)))
    # Memory and each new solve grow with mills times cells.
    return Kriging(
        Plane(Place(*map(float, middle))), mills, cells=200 if len(mills) <= 100 else 100
    )
