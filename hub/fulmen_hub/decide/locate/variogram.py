"""How the field varies with distance and direction, learned from the mills as a storm goes on."""

import math
from collections import deque
from dataclasses import dataclass, replace
from statistics import median
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from pykrige.ok import OrdinaryKriging

from fulmen_core.geometry import Floats

REFIT_S = 300.0
_LEAST_MILLS = 10
# In fair weather mills differ by their siting, which says nothing about a storm.
_LEAST_SPREAD_V_PER_M = 200.0
# Charge sits kilometres up, so its field cannot change over less; shorter fits are noise.
_LEAST_RANGE_KM = 15.0
_RANGES_KEPT = 15
# No stretch, and twofold stretch in six directions, each as log(stretch) * exp(2i * angle).
_SHAPES = np.append(0, math.log(2) * np.exp(2j * np.pi * np.arange(6) / 6))
_MEMORY = 0.5

Real = TypeVar("Real", np.float32, np.float64)


@dataclass(frozen=True, slots=True)
class Variogram:
    """PyKrige's exponential model with no nugget, so that the map passes through every reading.

    The field stays correlated `stretch` times further along `angle_rad` (anticlockwise from east)
    than across it.
    """

    range_km: float = 30.0
    stretch: float = 1.0
    angle_rad: float = 0.0

    def correlation(self, here_km: NDArray[Real], there_km: NDArray[Real]) -> NDArray[Real]:
        """The correlations between two lists of (east, north) points."""
        cos, sin = math.cos(self.angle_rad), math.sin(self.angle_rad)
        turn = np.array([[cos, sin], [-sin * self.stretch, cos * self.stretch]])
        turn = (turn * 3 / self.range_km / math.sqrt(self.stretch)).astype(here_km.dtype)
        (x, y), (to_x, to_y) = turn @ here_km.T, turn @ there_km.T
        squared = np.square(x[:, None] - to_x) + np.square(y[:, None] - to_y)
        return np.asarray(np.exp(-np.sqrt(squared)))

    def system(self, sites_km: Floats) -> Floats:
        """The matrix of ordinary kriging: correlations, bordered so that weights sum to one."""
        matrix = np.pad(self.correlation(sites_km, sites_km), (0, 1), constant_values=1)
        matrix[-1, -1] = 0
        return matrix

    def shaped(self, shape: complex) -> "Variogram":
        return replace(self, stretch=math.exp(abs(shape)), angle_rad=float(np.angle(shape)) / 2)

    def log_likelihood(self, sites_km: Floats, field_v_per_m: Floats) -> float:
        """Restricted likelihood, up to a constant, with the mean and the sill left free."""
        system, bordered = self.system(sites_km), np.append(field_v_per_m, 0)
        spread = bordered @ np.linalg.solve(system, bordered)
        return float(-((len(sites_km) - 1) * np.log(spread) + np.linalg.slogdet(system)[1]) / 2)


class VariogramFit:
    """Refits every five minutes while there is a storm and enough mills to show its shape.

    A single fit to thirty readings is unreliable, so the range is the median of PyKrige's recent
    fits, and the stretch is a mean of candidates weighted by their recent likelihood.
    """

    def __init__(self) -> None:
        self.variogram = Variogram()
        self._ranges_km = deque([self.variogram.range_km] * _RANGES_KEPT, _RANGES_KEPT)
        self._support = np.zeros(len(_SHAPES))
        self._fitted_s = -math.inf

    def update(self, sites_km: Floats, field_v_per_m: Floats, time_s: float) -> Variogram:
        due = abs(time_s - self._fitted_s) >= REFIT_S and len(sites_km) >= _LEAST_MILLS
        if due and field_v_per_m.std() >= _LEAST_SPREAD_V_PER_M:
            self._fitted_s = time_s
            self._refit(sites_km, field_v_per_m / field_v_per_m.std())
        return self.variogram

    def _refit(self, sites_km: Floats, field: Floats) -> None:
        fitted = OrdinaryKriging(*sites_km.T, field, variogram_model="exponential", weight=True)
        self._ranges_km.append(max(float(fitted.variogram_model_parameters[1]), _LEAST_RANGE_KM))
        plain = Variogram(median(self._ranges_km))
        support = [plain.shaped(shape).log_likelihood(sites_km, field) for shape in _SHAPES]
        self._support = _MEMORY * self._support + (1 - _MEMORY) * np.array(support)
        weights = np.exp(self._support - self._support.max())
        self.variogram = plain.shaped(complex(np.average(_SHAPES, weights=weights)))
