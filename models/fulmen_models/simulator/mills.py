"""What an imperfect mill makes of the true field."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fulmen_core.geometry import Floats, Place
from fulmen_core.quality import FULL_SCALE_V_PER_M
from fulmen_models.simulator.weather import Weather


@dataclass(frozen=True, slots=True)
class MillFault:
    """`dead` reads NaN, `stuck` holds its last value and `drifted` reads a quarter of the field."""

    kind: Literal["dead", "stuck", "drifted"]
    start_s: float
    end_s: float = np.inf


@dataclass(frozen=True, slots=True)
class SimulatedMill:
    """By default it has the noise and the 10 V/m resolution of the EFM-100 at INAOE."""

    place: Place
    gain: float = 1.0
    noise_v_per_m: float = 4.0
    resolution_v_per_m: float = 10.0
    faults: tuple[MillFault, ...] = ()

    def read(self, weather: Weather, time_s: Floats, rng: np.random.Generator) -> Floats:
        field = self.gain * weather.field_v_per_m(self.place, time_s)
        field += rng.normal(0, self.noise_v_per_m, len(time_s))
        for fault in self.faults:
            during = (time_s >= fault.start_s) & (time_s < fault.end_s)
            match fault.kind:
                case "dead":
                    field[during] = np.nan
                case "stuck":
                    field[during] = self.gain * weather.field_v_per_m(self.place, fault.start_s)
                case "drifted":
                    field[during] /= 4
        field = np.round(field / self.resolution_v_per_m) * self.resolution_v_per_m
        return np.clip(field, -FULL_SCALE_V_PER_M, FULL_SCALE_V_PER_M)
