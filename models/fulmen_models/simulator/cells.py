"""A convective cell: a cloud that grows, drifts, charges, perhaps flashes, and dies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fulmen_core.geometry import Floats
from fulmen_models.physics.charges import ground_field_v_per_m

# Stages, as shares of a cell's life. The cloud grows for a quarter of it before it holds charge.
CHARGED = (0.25, 0.95)
FLASHING = (0.42, 0.82)


def swell(age: ArrayLike, span: tuple[float, float]) -> Floats:
    """Rises smoothly from 0 to 1 and falls back over `span`; exactly 0 outside it."""
    phase = np.clip((np.asarray(age) - span[0]) / (span[1] - span[0]), 0, 1)
    return np.asarray((4 * phase * (1 - phase)) ** 2)


@dataclass(frozen=True, slots=True)
class Charge:
    """A pocket of charge that travels with its cell, offset from the cell's centre."""

    peak_c: float
    height_km: float
    span: tuple[float, float] = CHARGED
    east_km: float = 0.0
    north_km: float = 0.0


@dataclass(frozen=True, slots=True)
class Cell:
    """`east_km` and `north_km` place it at mid-life. A shower has no `flashes_per_min`."""

    born_s: float
    life_s: float
    east_km: float
    north_km: float
    east_km_per_h: float
    north_km_per_h: float
    radius_km: float
    top_km: float
    charges: tuple[Charge, ...]
    flashes_per_min: float = 0.0
    ground_share: float = 0.3

    def age(self, time_s: ArrayLike) -> Floats:
        """0 at birth and 1 at death."""
        return np.asarray(np.subtract(time_s, self.born_s) / self.life_s)

    def centre_km(self, time_s: ArrayLike) -> tuple[Floats, Floats]:
        hours = (self.age(time_s) - 0.5) * self.life_s / 3600
        return (
            self.east_km + self.east_km_per_h * hours,
            self.north_km + self.north_km_per_h * hours,
        )

    def intensity(self, time_s: ArrayLike) -> Floats:
        """Convective vigour from 0 to 1, which echo, updraught and cloud top follow."""
        return np.asarray(np.sqrt(swell(self.age(time_s), (0.0, 1.0))))

    def flash_rate_per_min(self, time_s: ArrayLike) -> Floats:
        return self.flashes_per_min * swell(self.age(time_s), FLASHING)

    def field_v_per_m(self, east_km: float, north_km: float, time_s: Floats) -> Floats:
        """What its charges give at a point on the ground, before corona and flashes."""
        age, (east, north) = self.age(time_s), self.centre_km(time_s)
        total = np.zeros_like(age)
        for charge in self.charges:
            total += ground_field_v_per_m(
                charge.peak_c * swell(age, charge.span),
                east + charge.east_km - east_km,
                north + charge.north_km - north_km,
                charge.height_km,
            )
        return total
