"""Mills without hardware, for a live agent: a recording, or the simulator."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from fulmen_core.clock import Clock
from fulmen_core.errors import InputError
from fulmen_core.geometry import Floats, Place
from fulmen_core.quality import FULL_SCALE_V_PER_M, Quality
from fulmen_core.settings import ConfigPath, Latitude, Longitude
from fulmen_edge.contracts import MillSample
from fulmen_edge.drivers.mill import MillSettings
from fulmen_models.simulator.mills import SimulatedMill
from fulmen_models.simulator.scenarios import demo_storm, random_weather

_POLL_S = 0.2
_SPACING_S = 0.1
_FAIR_MINUTES = 40


def simulated_samples(time_s: Floats, field_v_per_m: Floats, span_s: float) -> list[MillSample]:
    def quality(field: float) -> Quality:
        if np.isnan(field):
            return Quality.FAULT
        return Quality.SATURATED if abs(field) >= FULL_SCALE_V_PER_M else Quality.GOOD

    pairs = zip(time_s.tolist(), field_v_per_m.tolist(), strict=True)
    return [MillSample(at_s, field, quality(field), span_s) for at_s, field in pairs]


class SimulatorSettings(MillSettings):
    """A simulated mill. With `storm`, a storm crosses it a few minutes after the agent starts."""

    lat: Latitude = 0.0
    lon: Longitude = 0.0
    weather: Literal["fair", "storm"] = "storm"

    def stream(self, clock: Clock, data_dir: Path | None) -> Iterator[Sequence[MillSample]]:
        # The weather's time runs from the start, so every start gives the same readings.
        place, start_s = Place(self.lat, self.lon), clock().mono_s
        mill, rng, last_s = SimulatedMill(place), np.random.default_rng(0), start_s
        weather = random_weather(place, 0.0, 1.0, seed=0)
        if self.weather == "storm":
            weather = demo_storm(place, -60.0 * _FAIR_MINUTES)
        while True:
            time.sleep(_POLL_S)
            time_s = np.arange(last_s + _SPACING_S, clock().mono_s, _SPACING_S)
            last_s = float(time_s[-1]) if len(time_s) else last_s
            yield simulated_samples(time_s, mill.read(weather, time_s - start_s, rng), _SPACING_S)


class RecordingSettings(MillSettings):
    """Plays any mill file once, at its own pace, as if it began now."""

    path: ConfigPath
    mill: str | None = None

    @property
    def silent_after_s(self) -> float:
        return 180.0

    def stream(self, clock: Clock, data_dir: Path | None) -> Iterator[Sequence[MillSample]]:
        from fulmen.evaluation.playback import samples_of
        from fulmen_models.readers.mills import read_mills

        found = {series.station: series for series in read_mills(self.path) if len(series.time_s)}
        name = self.mill or (next(iter(found)) if len(found) == 1 else None)
        if name not in found:
            raise InputError(f"{self.path}: set mill to one of {', '.join(found) or 'none'}")
        series, played = found[name], 0
        known_s = series.known_s
        shift_s = clock().mono_s - known_s[0]
        while True:
            first, played = played, int(np.searchsorted(known_s, clock().mono_s - shift_s, "right"))
            yield samples_of(series, slice(first, played), shift_s)
            time.sleep(_POLL_S)
