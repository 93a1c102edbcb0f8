"""The field that a charge in a cloud makes at the ground."""

import numpy as np
from numpy.typing import ArrayLike

from fulmen_core.geometry import Floats

# 2 / (4 pi epsilon_0), for distances in km: the charge and its image in the conducting ground.
_V_PER_M_KM2_PER_C = 17_975.1


def ground_field_v_per_m(
    charge_c: ArrayLike, east_km: ArrayLike, north_km: ArrayLike, height_km: ArrayLike
) -> Floats:
    """E = 2 Q h / (4 pi epsilon_0 r^3), at a mill from which the charge lies at the given offsets.

    Positive charge overhead gives a positive field, as fair weather does. The arguments broadcast.
    """
    slant_km2 = np.square(east_km) + np.square(north_km) + np.square(height_km)
    moment = _V_PER_M_KM2_PER_C * np.multiply(charge_c, height_km)
    return np.asarray(moment / (slant_km2 * np.sqrt(slant_km2)))
