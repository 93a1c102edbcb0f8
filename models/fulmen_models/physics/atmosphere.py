"""The state of a model's air at one time, and the lightning potential index."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Float32s = NDArray[np.float32]

LPI_SPECIES = ("QCLOUD", "QRAIN", "QICE", "QSNOW", "QGRAUP")
_TRIPLE_POINT_K = 273.16
_TRACE = 1e-10


@dataclass(frozen=True)
class Atmosphere:
    """Arrays are (level, row, column) from the ground up; `mixing` is in kg/kg, by WRF's names."""

    height_m: Float32s
    depth_m: Float32s
    temperature_k: Float32s
    density_kg_m3: Float32s
    w_m_s: Float32s
    dbz: Float32s
    mixing: Mapping[str, Float32s]
    land: NDArray[np.bool_]

    @property
    def lacking(self) -> list[str]:
        """The species that LPI needs and the model did not write."""
        return [name for name in LPI_SPECIES if name not in self.mixing]

    def column_kg_m2(self, species: str) -> Float32s:
        return np.asarray((self.mixing[species] * self.density_kg_m3 * self.depth_m).sum(axis=0))


def lpi(air: Atmosphere) -> Float32s:
    """The lightning potential index in J/kg, from 0 up (Yair et al. 2010, as WRF computes it).

    The mean of eps w^2 by depth between 0 and -20 C. eps = 2 sqrt(Ql Qi) / (Ql + Qi), with Ql the
    liquid water and Qi = qg (sqrt(qs qg) / (qs + qg) + sqrt(qi qg) / (qi + qg)).
    """
    cloud, rain, ice, snow, graupel = (air.mixing[name] for name in LPI_SPECIES)
    frozen = graupel * (_balance(snow, graupel, _TRACE) + _balance(ice, graupel, _TRACE))
    epsilon = 2 * _balance(cloud + rain, frozen, 0.0)
    celsius = air.temperature_k - _TRIPLE_POINT_K
    # Written so that a NaN temperature gives NaN, and not an empty layer.
    depth_m = air.depth_m * (1 - np.heaviside(celsius, 0)) * np.heaviside(celsius + 20, 0)
    total = (depth_m * epsilon * air.w_m_s**2).sum(axis=0)
    return np.asarray(total / np.maximum(depth_m.sum(axis=0), 1), dtype=np.float32)


def _balance(first: Float32s, second: Float32s, least_second: float) -> Float32s:
    """sqrt(a b) / (a + b): a half where two species are equal, and 0 where one is absent."""
    absent = (first <= _TRACE) | (second <= least_second)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(absent, 0, np.sqrt(first) * np.sqrt(second) / (first + second))
