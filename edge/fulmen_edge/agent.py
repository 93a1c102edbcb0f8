"""The agent's step: samples in, numbered messages out. Shared by live running and replay."""

import logging
import secrets
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from fulmen_core.clock import Instant, to_datetime
from fulmen_core.messages import Detection, Health, Readings
from fulmen_core.quality import Quality
from fulmen_edge.contracts import Block, Condition, Detected, Finding, Sensor, Stage, Upload
from fulmen_edge.detectors.ranging import FlashToBang

log = logging.getLogger(__name__)

_LONGEST_FAULT = 500


@dataclass(frozen=True, slots=True)
class Sampled:
    sensor: str
    samples: Sequence[Any]


@dataclass(frozen=True, slots=True)
class Found:
    """Findings from outside the step: a model's thread, or a driver that failed."""

    sensor: str
    findings: Sequence[Finding]


def stage_name(stage: Stage[Any]) -> str:
    return str(getattr(stage, "name", type(stage).__name__))


def run_stage(stage: Stage[Any], samples: Sequence[Any], now: Instant) -> list[Finding]:
    """Runs a stage. If it fails, that raises its own fault and stops nothing else."""
    name = stage_name(stage)
    try:
        return [*stage.step(samples, now), Condition(name, None)]
    except Exception as error:
        return [Condition(name, f"failed: {error}")]


class Agent:
    def __init__(
        self, site: str, station: str, sensors: Sequence[Sensor[Any]], now: Instant
    ) -> None:
        self.site, self.station = site, station
        self.boot = secrets.token_hex(6)
        self.faults: dict[str, str] = {}
        self.uploads: deque[Upload] = deque(maxlen=10)
        self._sensors = {sensor.name: sensor for sensor in sensors}
        self._ranging = FlashToBang()
        self._started_s = now.mono_s
        self._heard_s = dict.fromkeys(self._sensors, now.mono_s)
        self._sequence = self._last_block = 0

    def step(self, inputs: Iterable[Sampled | Found], now: Instant) -> list[Readings | Detection]:
        found: list[tuple[str, Finding]] = []
        for item in inputs:
            findings = item.findings if isinstance(item, Found) else self._examine(item, now)
            found += ((item.sensor, finding) for finding in findings)
        detected = [finding for _, finding in found if isinstance(finding, Detected)]
        if detected:
            found += (("ranging", finding) for finding in run_stage(self._ranging, detected, now))
        messages: list[Readings | Detection] = []
        for name, finding in found:
            if isinstance(finding, Condition):
                self.note(f"{name}/{finding.name}", finding.problem)
                continue
            if isinstance(finding, Upload):
                self.uploads.append(finding)
                continue
            try:
                messages.append(self._message(name, finding, now))
            except ValueError:
                self.note(f"{name}/values", "gave a value that is out of range or not a number")
            else:
                self.note(f"{name}/values", None)
                self._sequence += 1
                if isinstance(finding, Block):
                    self._last_block = self._sequence
        self._note_silences(now)
        return messages

    def note(self, name: str, problem: str | None) -> None:
        """Raises the fault called `name`, or ends it when `problem` is None."""
        if problem:
            if name not in self.faults:
                log.warning("%s %s: %s", self.station, name, problem)
            self.faults[name] = " ".join(problem.replace("\0", "").split())[:_LONGEST_FAULT]
        elif self.faults.pop(name, None):
            log.info("%s %s: mended", self.station, name)

    def health(self, now: Instant, backlog: int = 0, dropped: int = 0, **more: Any) -> Health:
        stamp = self._stamp(now.mono_s, now)
        sensors = {name: list(sensor.kinds) for name, sensor in self._sensors.items()}
        return Health(
            **stamp, faults=self.faults, backlog=backlog, dropped=dropped, sensors=sensors, **more
        )

    def _note_silences(self, now: Instant) -> None:
        for name, sensor in self._sensors.items():
            limit_s = sensor.silent_after_s
            silent = limit_s is not None and now.mono_s - self._heard_s[name] > limit_s
            unexplained = silent and f"{name}/device" not in self.faults
            problem = "sends no readings: check its power and cable" if unexplained else None
            self.note(f"{name}/silent", problem)

    def _examine(self, item: Sampled, now: Instant) -> list[Finding]:
        sensor = self._sensors[item.sensor]
        if len(item.samples):
            self._heard_s[sensor.name] = now.mono_s
        samples = sensor.prepare(item.samples)
        stages = (*sensor.detectors, *sensor.models)
        return [finding for stage in stages for finding in run_stage(stage, samples, now)]

    def _stamp(self, mono_s: float, now: Instant) -> dict[str, Any]:
        return {
            "site": self.site,
            "station": self.station,
            "boot": self.boot,
            "observed_at": to_datetime(now.wall_of(mono_s)),
            "uptime_s": round(mono_s - self._started_s, 6),
        }

    def _message(
        self, sensor: str, finding: Block | Detected, now: Instant
    ) -> Readings | Detection:
        at_s = finding.samples[-1].mono_s if isinstance(finding, Block) else finding.mono_s
        envelope = self._stamp(at_s, now) | {
            "sensor": sensor,
            "sequence": self._sequence + 1,
            "sent_at": to_datetime(now.wall_s),
            "age_s": round(max(0.0, now.mono_s - at_s), 6),
        }
        if isinstance(finding, Detected):
            return Detection(
                **envelope,
                kind=finding.kind,
                value=finding.value,
                range_km=finding.range_km,
                uncertainty_km=finding.uncertainty_km,
                model=finding.model,
                clip=finding.clip,
            )
        peak = finding.peak_v_per_m
        return Readings(
            **envelope,
            span_s=round(at_s - finding.start_s, 6),
            field_v_per_m=[
                None if sample.quality is Quality.FAULT else round(sample.field_v_per_m, 1)
                for sample in finding.samples
            ],
            quality=[sample.quality for sample in finding.samples],
            peak_v_per_m=None if peak is None else round(peak, 1),
            after_gap=finding.after_gap,
            problem=finding.problem,
            follows=self._last_block,
        )
