"""Ready-made weather: random days for training and tests, and the demo's storm."""

import numpy as np

from fulmen_core.geometry import Place, Plane
from fulmen_models.simulator.cells import Cell, Charge
from fulmen_models.simulator.weather import Weather


def random_weather(
    origin: Place,
    start_s: float,
    duration_s: float,
    *,
    seed: int,
    storms: int = 0,
    showers: int = 0,
    reach_km: float = 25.0,
) -> Weather:
    """Cells that mature within the period and within `reach_km` east, west, north and south.

    They share one steering wind. Showers are electrified and never flash; no cells is fair weather.
    """
    rng = np.random.default_rng([seed, storms, showers])
    wind_km_per_h = rng.normal(0, 16, 2)
    cells = []
    for flashing in [True] * storms + [False] * showers:
        life_s = 60 * (rng.uniform(55, 130) if flashing else rng.uniform(35, 110))
        radius_km = rng.uniform(3, 8) if flashing else rng.uniform(2, 5)
        vigour = rng.lognormal(0, 0.45)
        east, north = rng.uniform(-reach_km, reach_km, 2)
        east_km_per_h, north_km_per_h = wind_km_per_h + rng.normal(0, 4, 2)
        aloft = _thundercloud(vigour) if flashing else (Charge(-3.5 * vigour, rng.uniform(3, 6)),)
        cells.append(
            Cell(
                born_s=start_s + rng.uniform(0, duration_s) - life_s / 2,
                life_s=life_s,
                east_km=east,
                north_km=north,
                east_km_per_h=east_km_per_h,
                north_km_per_h=north_km_per_h,
                radius_km=radius_km,
                top_km=min(12 * vigour**0.25, 16) if flashing else rng.uniform(5, 8),
                charges=aloft + _rain_pockets(radius_km, rng),
                flashes_per_min=2.5 * vigour**2 * rng.lognormal(0, 0.6) if flashing else 0.0,
                ground_share=rng.uniform(0.1, 0.45),
            )
        )
    return Weather(Plane(origin), tuple(cells), seed)


def demo_storm(origin: Place, start_s: float) -> Weather:
    """Fair for 40 minutes; then one storm from the south-west crosses `origin`, gone by 110."""
    cell = Cell(
        born_s=start_s + 18 * 60,
        life_s=92 * 60,
        east_km=-4.0,
        north_km=-2.5,
        east_km_per_h=22.0,
        north_km_per_h=12.0,
        radius_km=5.0,
        top_km=13.0,
        charges=(*_thundercloud(1.1), Charge(-14, 5.5, (0.24, 0.56), 3.0, 1.5)),
        flashes_per_min=4.0,
        ground_share=0.5,
    )
    return Weather(Plane(origin), (cell,), seed=1)


def _thundercloud(vigour: float) -> tuple[Charge, ...]:
    """Negative charge under positive; as it dies the positive sinks and turns the field over."""
    return (
        Charge(-38 * vigour, 6.5),
        Charge(22 * vigour, 10.0),
        Charge(9 * vigour, 6.0, span=(0.72, 1.0)),
    )


def _rain_pockets(radius_km: float, rng: np.random.Generator) -> tuple[Charge, ...]:
    """Low, short-lived charge of either sign on falling rain, which swings the nearest mills."""
    return tuple(
        Charge(
            rng.normal(-0.2, 1.3),
            rng.uniform(2, 3.5),
            (begin, begin + rng.uniform(0.1, 0.3)),
            *rng.normal(0, radius_km / 1.5, 2),
        )
        for begin in rng.uniform(0.35, 0.7, 4)
    )
