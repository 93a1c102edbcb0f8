"""What weather stations report around simulated cells."""

from collections.abc import Sequence

import numpy as np

from fulmen_core.geometry import Floats
from fulmen_models.simulator.cells import Cell, swell

# Warm moist air gathers for hours where a storm will stand, and its rain leaves a cold pool.
_GATHERING_S, _GATHERING_KM, _COLD_POOL_KM = 5 * 3600.0, 14.0, 10.0
# The fair value, the effects of gathering and of the cold pool, and the instrument's noise.
_QUANTITIES = {
    "temperature_c": (27.0, 1.0, -3.0, 0.3),
    "humidity_pct": (55.0, 7.0, 8.0, 1.5),
    "pressure_hpa": (1010.0, -0.7, 0.8, 0.15),
}


def station_reports(
    cells: Sequence[Cell],
    east_km: Floats,
    north_km: Floats,
    time_s: float,
    rng: np.random.Generator,
) -> dict[str, Floats]:
    gathering, cold = np.zeros((2, len(east_km)))
    for cell in cells:
        if cell.flashes_per_min:
            distance_km = np.hypot(east_km - cell.east_km, north_km - cell.north_km)
            ripeness = swell(time_s - cell.born_s, (-_GATHERING_S, cell.life_s))
            gathering += ripeness * np.exp(-0.5 * (distance_km / _GATHERING_KM) ** 2)
            rained = swell(cell.age(time_s), (0.4, 1.8))
            cold += rained * np.exp(-0.5 * (distance_km / _COLD_POOL_KM) ** 2)
    return {
        name: fair
        + 2 * (before * np.tanh(gathering / 2) + after * np.tanh(cold / 2))
        + rng.normal(0, noise, len(east_km))
        for name, (fair, before, after, noise) in _QUANTITIES.items()
    }
