"""Price and Rind's flash rates (1992, 1993, 1994), worked out storm by storm."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from fulmen_core.geometry import Floats
from fulmen_models.physics.atmosphere import Atmosphere

ECHO_DBZ = 20.0
FREEZING_K = 273.15
# Flashes per minute, and the peak updraft in m/s, as (a, b) in a H^b, over land and over sea.
_FLASHES = {True: (3.44e-5, 4.9), False: (6.4e-4, 1.73)}
_UPDRAFT = {True: (1.49, 1.09), False: (2.86, 0.38)}
# WRF's 7.493 for the square, which some reviews round to 7.49.
_IN_CLOUD_RATIO = (0.021, -0.648, 7.493, -36.54, 63.09)
_COLD_DEPTH_KM = (5.5, 14.0)


def flashes_per_min(top_km: float, *, land: bool) -> float:
    """PR92, for a whole storm: 3.44e-5 H^4.9 over land and 6.4e-4 H^1.73 over sea."""
    scale, power = _FLASHES[land]
    return float(scale * top_km**power)


def top_km_of_updraft(w_m_s: float, *, land: bool) -> float:
    """Inverts PR92's w = 1.49 H^1.09 over land and w = 2.86 H^0.38 over sea."""
    scale, power = _UPDRAFT[land]
    return float((max(w_m_s, 0.0) / scale) ** (1 / power))


def ground_fraction(cold_depth_km: ArrayLike) -> Floats:
    """PR93: 1 / (1 + Z), where Z, in-cloud over ground flashes, is a quartic in the cold depth."""
    return np.asarray(
        1 / (1 + np.polyval(_IN_CLOUD_RATIO, np.clip(cold_depth_km, *_COLD_DEPTH_KM)))
    )


def calibration(area_deg2: ArrayLike) -> Floats:
    """PR94: 0.97241 exp(0.048203 R), for a grid cell of R square degrees."""
    return np.asarray(0.97241 * np.exp(0.048203 * np.asarray(area_deg2)))


def flash_rates(air: Atmosphere) -> tuple[Floats, Floats]:
    """PR92 from each storm's top and from its updraft, in flashes per minute in each column.

    A storm is a connected body of echo that rises past freezing. As in WRF, its rate is shared
    among the columns of its widest level.
    """
    echo = air.dbz > ECHO_DBZ
    cold = echo & (air.temperature_k < FREEZING_K)
    storms, _ = ndimage.label(echo, np.ones((3, 3, 3)))
    by_top, by_updraft = np.zeros((2, *air.land.shape))
    for number, box in enumerate(ndimage.find_objects(storms), 1):
        body, ground = storms[box] == number, box[1:]
        if not (frozen := body & cold[box]).any():
            continue
        widest = body[body.sum(axis=(1, 2)).argmax()]
        land = bool(air.land[ground][widest].mean() >= 0.5)
        top_km = float(air.height_m[box][frozen].max()) / 1000
        # An updraft's core can be almost free of echo, so the search takes whole columns.
        w_m_s = float(air.w_m_s[:, *ground][:, body.any(axis=0)].max())
        share = widest / widest.sum()
        by_top[ground] += share * flashes_per_min(top_km, land=land)
        by_updraft[ground] += share * flashes_per_min(
            top_km_of_updraft(w_m_s, land=land), land=land
        )
    unknown = np.isnan(air.dbz + air.temperature_k + air.w_m_s).any(axis=0)
    by_top[unknown] = by_updraft[unknown] = np.nan
    return by_top, by_updraft


def cold_depth_km(air: Atmosphere) -> Floats:
    """In each column, from the highest level above freezing to the top of the echo."""
    top_m = np.where(air.dbz >= ECHO_DBZ, air.height_m, 0).max(axis=0)
    warm_m = np.where(air.temperature_k >= FREEZING_K, air.height_m, 0).max(axis=0)
    return np.asarray(np.maximum(top_m - warm_m, 0) / 1000, dtype=float)
