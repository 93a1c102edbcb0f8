"""The survey methods that a site has installed, as sources of `watch`."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fulmen_core.clock import to_datetime
from fulmen_core.errors import InputError
from fulmen_core.messages import Readings
from fulmen_core.units import MILL_REACH_KM
from fulmen_hub.forecast.job import Outcome, strikes_of
from fulmen_hub.forecast.worker import Worker
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.inputs import Fault
from fulmen_hub.messages.step import StepResult
from fulmen_hub.messages.view import View
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.frames import FrameFolder
from fulmen_models.entries import InputKind
from fulmen_models.readers.metar import read_metars
from fulmen_models.readers.records import Strikes
from fulmen_models.registry import methods
from fulmen_models.signals.means import Means
from fulmen_models.store import ModelStore
from fulmen_models.survey.features.gathering import LAYERS, minute_table, stacked
from fulmen_models.survey.features.mills import MINUTES
from fulmen_models.survey.features.samples import Records
from fulmen_models.survey.prediction import MethodModel, samples_of

# An input may be this much older than its cadence explains.
LATE_S = 600.0


class MillMinutes:
    """Each mill's latest one-minute means. `hear` runs on the step's thread, and only adds up."""

    def __init__(self) -> None:
        self._means: defaultdict[str, Means] = defaultdict(lambda: Means(60.0))
        self.recent: dict[str, tuple[tuple[float, float], ...]] = {}

    def hear(self, outputs: StepResult) -> None:
        for block in outputs.measured:
            if isinstance(block, Readings) and (mean := block.mean_v_per_m) is not None:
                reading = (outputs.now.wall_s - block.age_s, block.span_s, mean)
                if not block.problem and (done := self._means[block.station].add([reading])):
                    self.recent[block.station] = (*self.recent.get(block.station, ()), *done)[
                        -MINUTES:
                    ]


@dataclass(frozen=True)
class MethodJob:
    config: HubConfig
    now_s: float
    names: Sequence[str]
    strikes: Strikes
    covered: Sequence[tuple[float, float]]
    minutes: Mapping[str, Sequence[tuple[float, float]]]

    @classmethod
    def of(
        cls, config: HubConfig, view: View, names: Sequence[str], mills: MillMinutes
    ) -> "MethodJob":
        spans = [
            feed.covered[-1] for feed in view.feeds.values() if feed.covered and not feed.problem
        ]
        longest = sorted(spans)[:1]
        return cls(config, view.now.wall_s, names, strikes_of(view), longest, dict(mills.recent))

    def records(self, source: InputKind) -> Records:
        config = self.config
        places = {zone.name: zone.centre for zone in config.zones}
        if source == "reports":
            if config.forecast.metar is None:
                raise InputError("set metar under [forecast]")
            return Records(read_metars(config.forecast.metar))
        if source == "mills":
            means = {name: np.transpose(rows) for name, rows in self.minutes.items()}
            series = minute_table({name: (rows[0], rows[1]) for name, rows in means.items()})
            return Records(series, places=config.mills)
        if source == "strikes":
            covered = np.reshape(self.covered, (-1, 2))
            return Records(strikes=self.strikes, covered=covered, places=places)
        kind, layers = LAYERS[source]
        grid = site_grid(config.zones)
        frames = FrameFolder(config.state_dir / "frames", grid).fresh(kind, self.now_s)
        return Records(maps=stacked(frames, layers, grid), places=places)

    def forecasts(self, name: str) -> Iterator[ZoneForecast]:
        config, folder = self.config, ModelStore(self.config.state_dir / "models").current(name)
        if folder is None:
            return
        model, method = MethodModel(name, folder), methods()[name]
        samples = samples_of(method, self.records(method.source))
        fresh = samples[abs(self.now_s - samples.time_s) <= method.cadence_s + LATE_S]
        if not len(fresh):
            raise InputError("its input is missing, stale or still too short")
        # Later rows overwrite earlier ones.
        chances = dict(zip(fresh.point.tolist(), model.predict(fresh)[:, 0].tolist(), strict=True))
        for number, zone in enumerate(config.zones):
            chance = chances.get(number if method.is_for_points else 0)
            seen = method.source != "mills" or any(
                zone.distance_km(mill) <= MILL_REACH_KM for mill in config.mills.values()
            )
            if chance is not None and seen:
                likely = chance >= model.calibration.threshold
                yield ZoneForecast(
                    site=config.site,
                    zone=zone.name,
                    issued_at=to_datetime(self.now_s),
                    source=name,
                    model=model.manifest.version,
                    inputs=[method.source],
                    probability={round(method.window_s[1] / 60): round(chance, 4)},
                    watch=f"{chance:.0%} chance of {method.event}" if likely else None,
                    value=chance,
                )

    def outcome(self) -> Outcome:
        """One method's failure stops no other."""
        forecasts: list[ZoneForecast] = []
        problems = []
        for name in self.names:
            try:
                forecasts += self.forecasts(name)
            except Exception as error:
                problems.append(f"{name} gives no forecast: {error}")
        return Outcome(forecasts, "; ".join(problems) or None)


def run_jobs(jobs: Sequence[MethodJob]) -> list[Outcome]:
    return [job.outcome() for job in jobs]


_WORKER = Worker(run_jobs)


def run(hub: HubAccess, stop: threading.Event) -> None:
    config, mills = hub.config, MillMinutes()
    store = ModelStore(config.state_dir / "models")
    if not config.forecast.enabled:
        return
    forget = None
    try:
        with _WORKER:
            while not stop.wait(config.forecast.every_s):
                names = [
                    name for name, one in methods().items() if one.is_live and store.current(name)
                ]
                if forget is None and any(methods()[name].source == "mills" for name in names):
                    forget = hub.listen(mills.hear)
                outcome = (
                    _WORKER.run(MethodJob.of(config, hub.view, names, mills))
                    if names
                    else Outcome()
                )
                for forecast in outcome.forecasts:
                    hub.submit(forecast)
                hub.submit(Fault("methods", outcome.problem))
    finally:
        if forget:
            forget()
