"""What every field mill shares: calibration, quality control, detectors and models."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from fulmen_core.clock import Clock
from fulmen_core.quality import FAIR_WEATHER_V_PER_M, Quality
from fulmen_core.settings import ConfigPath, Name
from fulmen_core.units import VPerM
from fulmen_edge.contracts import MillSample, Sensor, SensorSettings, Stage
from fulmen_edge.detectors.threshold import Threshold
from fulmen_edge.drift import DriftCheck
from fulmen_edge.quality import StuckCheck


class MillSettings(SensorSettings):
    """A driver yields its readings positive in fair weather, as the maker specifies the mill.

    `polarity` and `site_factor` then correct for how it is mounted.
    """

    name: Name = "mill"
    polarity: Literal[1, -1] = 1
    site_factor: float = Field(default=1.0, ge=0.01, le=100)
    fair_weather_v_per_m: VPerM = Field(FAIR_WEATHER_V_PER_M, alias="fair_weather", ge=10, le=1000)
    models: bool = True
    field_model: ConfigPath | None = None
    anomaly_model: ConfigPath | None = None

    def stream(self, clock: Clock, data_dir: Path | None) -> Iterator[Sequence[MillSample]]:
        """The device's own readings. A mill that a replay feeds has none."""
        yield from ()

    @property
    def silent_after_s(self) -> float:
        return 10.0

    def build(self, data_dir: Path | None) -> Sensor[MillSample]:
        # A new calibration starts a new history.
        factor = self.polarity * self.site_factor
        history = data_dir and data_dir / f"{self.name}{factor:+g}.minutes"
        return Sensor(
            self.name,
            lambda clock: self.stream(clock, data_dir),
            detectors=[Threshold()],
            models=self._models() if self.models else (),
            prepare=_Conditioner(factor, DriftCheck(self.fair_weather_v_per_m, history)),
            silent_after_s=self.silent_after_s,
        )

    def _models(self) -> list[Stage[MillSample]]:
        return []


class _Conditioner:
    def __init__(self, factor: float, drift: DriftCheck) -> None:
        self._factor, self._drift, self._stuck = factor, drift, StuckCheck()

    def __call__(self, samples: Sequence[MillSample]) -> list[MillSample]:
        conditioned = []
        for mono_s, raw, quality, span_s, doubt in samples:
            field = raw * self._factor
            quality = self._stuck.judge(mono_s, field, quality)
            if quality is Quality.GOOD:
                doubt = self._drift.doubt(mono_s, field) or doubt
            conditioned.append(MillSample(mono_s, field, quality, span_s, doubt))
        return conditioned
