"""What every field mill shares: calibration, quality control, detectors and models."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from fulmen_core.clock import Clock, Instant
from fulmen_core.quality import FAIR_WEATHER_V_PER_M, Quality
from fulmen_core.settings import ConfigPath, Name
from fulmen_core.units import VPerM
from fulmen_edge.contracts import Finding, MillSample, Sensor, SensorSettings, Stage
from fulmen_edge.detectors.anomaly import AnomalyModel
from fulmen_edge.detectors.field_model import DeliveredFieldModel, FieldModel
from fulmen_edge.detectors.steps import StepDetector
from fulmen_edge.detectors.threshold import Threshold
from fulmen_edge.disk.mill_history import MillHistory
from fulmen_edge.disk.writer import DiskWriter
from fulmen_edge.quality.drift import DriftCheck
from fulmen_edge.quality.liveness import LivenessCheck
from fulmen_edge.quality.stuck import StuckCheck

# One-minute means, with room for a logger's jitter. A storm can build between sparser readings.
SLOWEST_S = 90.0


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

    def reader(
        self, data_dir: Path | None, disk: DiskWriter
    ) -> Callable[[Clock], Iterator[Sequence[MillSample]]]:
        """Returns a function that opens the device. Override this to save data through `disk`."""
        return lambda clock: self.stream(clock, data_dir)

    @property
    def silent_after_s(self) -> float:
        return 10.0

    def history(self, data_dir: Path) -> Path:
        """Where the last day's one-minute means are kept. A new calibration starts a new file."""
        return data_dir / f"{self.name}{self.polarity * self.site_factor:+g}.minutes"

    def build(self, data_dir: Path | None) -> Sensor[MillSample]:
        disk = DiskWriter()
        history = MillHistory(self.history(data_dir), disk) if data_dir else None
        drift = DriftCheck(self.fair_weather_v_per_m, history)
        liveness = LivenessCheck(self.fair_weather_v_per_m)
        models = [
            _Deferred("FieldModel", lambda: self._field_model(data_dir)),
            _Deferred("AnomalyModel", lambda: AnomalyModel(self.anomaly_model)),
        ]
        return Sensor(
            self.name,
            self.reader(data_dir, disk),
            detectors=[Threshold(), StepDetector()],
            models=models if self.models else (),
            prepare=_Conditioner(self.polarity * self.site_factor, drift, liveness),
            silent_after_s=self.silent_after_s,
            disk=disk,
            kinds=["mill"],
        )

    def _field_model(self, data_dir: Path | None) -> Stage[MillSample]:
        if data_dir and not self.field_model:
            return DeliveredFieldModel(data_dir)
        return FieldModel(self.field_model)


class _Deferred:
    """Loads a model at its first step, so that a failure to load only raises a fault."""

    def __init__(self, name: str, load: Callable[[], Stage[MillSample]]) -> None:
        self.name, self._load = name, load
        self._model: Stage[MillSample] | None = None

    def step(self, samples: Sequence[MillSample], now: Instant) -> Iterable[Finding]:
        self._model = self._model or self._load()
        return self._model.step(samples, now)


class _Conditioner:
    def __init__(self, factor: float, drift: DriftCheck, liveness: LivenessCheck) -> None:
        self._factor, self._drift, self._stuck = factor, drift, StuckCheck()
        self._liveness = liveness

    def __call__(self, samples: Sequence[MillSample]) -> list[MillSample]:
        conditioned = []
        for mono_s, raw, quality, span_s, own_doubt in samples:
            field = raw * self._factor
            quality = self._stuck.judge(mono_s, field, quality)
            doubt = self._liveness.doubt(mono_s, field, quality, min(span_s, SLOWEST_S))
            if quality is Quality.GOOD:
                doubt = self._drift.doubt(mono_s, field) or doubt
            # What the device says of itself is likelier to be the cause.
            doubt = own_doubt or doubt
            if span_s > SLOWEST_S:
                doubt = f"is read too seldom to cover, every {span_s:.0f} s: log it each minute"
                span_s = SLOWEST_S
            conditioned.append(MillSample(mono_s, field, quality, span_s, doubt))
        return conditioned
