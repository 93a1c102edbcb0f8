"""What the AS3935, LD-250 and Tempest share: turning their reports into findings."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from fulmen_core.clock import Clock, Instant
from fulmen_core.parsers.reports import DetectorReport, DetectorStatus, StrikeAt
from fulmen_edge.contracts import Condition, Detected, Finding, Sensor, SensorSettings


class NewStrikes:
    """Drops a repeat of the last report, which would otherwise hold a zone for ever."""

    def __init__(self) -> None:
        self._last: StrikeAt | None = None

    def step(self, samples: Sequence[DetectorReport], now: Instant) -> Iterator[Finding]:
        for report in samples:
            if isinstance(report, DetectorStatus):
                yield Condition(report.subject, report.problem)
            elif isinstance(report, StrikeAt) and report != self._last:
                self._last = report
                range_km = round(report.range_km, 2)
                yield Detected(
                    "report", now.mono_s, range_km, range_km, round(report.uncertainty_km, 2)
                )


class DetectorSettings(SensorSettings):
    silent_after_s: ClassVar[float] = 10.0

    def stream(self, clock: Clock) -> Iterator[Sequence[DetectorReport]]:
        raise NotImplementedError

    def build(self, data_dir: Path) -> Sensor[DetectorReport]:
        return Sensor(
            self.name,
            self.stream,
            [NewStrikes()],
            silent_after_s=self.silent_after_s,
            kinds=["detector"],
        )
