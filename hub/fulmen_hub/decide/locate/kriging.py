"""The field between the mills, by ordinary kriging in its dual form.

The costly parts depend on where the working mills stand and not on what they read, so they are
kept, and an update is two matrix products.
"""

import math
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from fulmen_core.geometry import Floats, Place, Plane
from fulmen_core.units import MILL_REACH_KM
from fulmen_hub.decide.locate.threats import THREAT_V_PER_M, ThreatTracker
from fulmen_hub.decide.locate.variogram import Variogram, VariogramFit
from fulmen_hub.messages.located import FieldGrid, FieldMap

# Mills closer than this are one site: their rows would make the system singular.
_SAME_SITE_KM = 0.05
# A solve grows with the cube of the sites, so past this many the nearest mills are pooled.
MOST_SITES = 300
# With wider cells than this, a strong field could fall between them.
_FINE_KM = 2.0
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
        degrees = np.reshape([(at.lat, at.lon) for at in mills.values()], (-1, 2))
        mills_km = np.column_stack(plane.to_km(*degrees.T))
        self._sites_km, site_of = (_pooled if len(mills) > MOST_SITES else _sites)(mills_km)
        self._site_of = dict(zip(mills, site_of, strict=True))
        half_width_km = half_width_km or np.abs(mills_km).max(initial=0) + MILL_REACH_KM
        self._axis_km = np.linspace(-half_width_km, half_width_km, cells)
        east_km, north_km = np.meshgrid(self._axis_km, self._axis_km)
        self._cells_km = np.column_stack([east_km.ravel(), north_km.ravel()]).astype(np.float32)
        self._shape = cells, cells
        self._sights = {
            mill: _Sight(self._axis_km, *at_km)
            for mill, at_km in zip(mills, mills_km.tolist(), strict=True)
        }
        self._coarse = len(mills) > MOST_SITES or 2 * half_width_km / cells > _FINE_KM
        self._seen: tuple[list[str], NDArray[np.bool_]] | None = None
        self._fit = VariogramFit()
        self._tracker = ThreatTracker(plane, self._axis_km)
        self._solved: tuple[tuple[list[int], Variogram], _Solve] | None = None

    @property
    def variogram(self) -> Variogram:
        return self._fit.variogram

    def update(self, field_v_per_m: Mapping[str, float], time_s: float) -> FieldMap:
        """Maps the readings of the working mills.

        A mill that is left out or NaN counts as absent.
        """
        working = {
            mill: value
            for mill in self._site_of
            if math.isfinite(value := field_v_per_m.get(mill, math.nan))
        }
        if working:
            field, uncertainty, strength = self._krige(working, time_s)
        else:
            strength = np.zeros(self._shape, dtype=np.float32)
            field = uncertainty = np.full_like(strength, np.nan)
        threats = self._tracker.update(strength, time_s)
        return FieldMap(time_s, self._plane, self._axis_km, field, uncertainty, threats)

    def _krige(
        self, working: dict[str, float], time_s: float
    ) -> tuple[FieldGrid, FieldGrid, FieldGrid]:
        readings: dict[int, list[float]] = {}
        for mill, value in working.items():
            readings.setdefault(self._site_of[mill], []).append(value)
        sites = list(readings)
        field = np.array([sum(values) / len(values) for values in readings.values()])
        # Between +5 and -5 kV/m the field passes through zero, and the danger does not.
        strength = np.array([max(map(abs, values)) for values in readings.values()])
        key = sites, self._fit.update(self._sites_km[sites], field, time_s)
        if self._solved is None or self._solved[0] != key:
            self._solved = key, _Solve(self._sites_km[sites], self._cells_km, key[1])
        if self._seen is None or self._seen[0] != list(working):
            self._seen = list(working), self._seen_by(working)
        solve, seen = self._solved[1], self._seen[1]
        dual = np.stack([field, strength]) @ solve.inverse[:-1]
        sill = max(
            dual[0, :-1] @ field / max(len(sites) - 1, 1), _LEAST_SILL_SHARE * np.mean(strength**2)
        )
        field_grid, strength_grid = (dual.astype(np.float32) @ solve.basis).reshape(2, *seen.shape)
        error_grid = math.sqrt(sill) * solve.unit_error.reshape(seen.shape)
        strong = [mill for mill, value in working.items() if abs(value) >= THREAT_V_PER_M]
        for mill in strong if self._coarse else ():
            cell = self._sights[mill].cell
            strength_grid[cell] = max(strength_grid[cell], abs(working[mill]))
        # Outside the network kriging tends to the mean, which would show a threat beyond a calm
        # mill.
        return (
            np.where(seen, field_grid, np.nan),
            np.where(seen, error_grid, np.nan),
            np.where(self._seen_by(strong), strength_grid, 0),
        )

    def _seen_by(self, mills: Iterable[str]) -> NDArray[np.bool_]:
        seen = np.zeros(self._shape, bool)
        for sight in map(self._sights.__getitem__, mills):
            seen[sight.window] |= sight.sees
        return seen


class _Sight:
    """The cells that a mill sees. In a map of a continent that may be only the one it is in."""

    def __init__(self, axis_km: Floats, east_km: float, north_km: float) -> None:
        north, east = np.abs(axis_km - north_km), np.abs(axis_km - east_km)
        self.cell = int(north.argmin()), int(east.argmin())
        on_the_map = max(abs(east_km), abs(north_km)) <= axis_km[-1]
        reach_km = max(MILL_REACH_KM, np.hypot(north.min(), east.min()) if on_the_map else 0)
        rows, columns = (
            slice(*np.searchsorted(axis_km, [km - 1.01 * reach_km, km + 1.01 * reach_km]))
            for km in (north_km, east_km)
        )
        self.window = rows, columns
        self.sees = np.hypot(north[rows, None], east[columns]) <= reach_km


def _sites(mills_km: Floats) -> tuple[Floats, list[int]]:
    """Where the sites are, and the number of each mill's."""
    sites_km: list[list[float]] = []
    site_of = []
    for at_km in mills_km.tolist():
        shared = (n for n, site in enumerate(sites_km) if math.dist(site, at_km) < _SAME_SITE_KM)
        site_of.append(next(shared, len(sites_km)))
        if site_of[-1] == len(sites_km):
            sites_km.append(at_km)
    return np.reshape(sites_km, (-1, 2)), site_of


def _pooled(mills_km: Floats, size_km: float = 0.5) -> tuple[Floats, list[int]]:
    """The same, with one site in the middle of each square, for the smallest squares that do."""
    squares, site_of = np.unique(np.rint(mills_km / size_km) @ [1, 1j], return_inverse=True)
    if len(squares) > MOST_SITES:
        return _pooled(mills_km, 1.25 * size_km)
    return size_km * np.column_stack([squares.real, squares.imag]), site_of.tolist()


def kriging_for(mills: Mapping[str, Place]) -> Kriging:
    around = Plane(next(iter(mills.values())))
    east_km, north_km = around.to_km(*np.transpose([(p.lat, p.lon) for p in mills.values()]))
    middle = around.to_degrees(*((km.min() + km.max()) / 2 for km in (east_km, north_km)))
    # Memory and each new solve grow with mills times cells.
    return Kriging(
        Plane(Place(*map(float, middle))), mills, cells=200 if len(mills) <= 100 else 100
    )
