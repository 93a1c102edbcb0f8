"""The service that keeps a site's forecasts current. No warning ever waits for it."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence

from fulmen_core.supervisor import JobEnded
from fulmen_hub.forecast.devices import may_use_gpu
from fulmen_hub.forecast.files import forecast_with_files
from fulmen_hub.forecast.pipeline import (
    GPU,
    GRIDDED,
    NOWCAST,
    OUTLOOK,
    Outcome,
    faults_of,
    forecasters,
    lacks_data,
)
from fulmen_hub.forecast.situation import MillMinutes, situation_of
from fulmen_hub.forecast.worker import ForecastWorker
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.feeds import FrameSource
from fulmen_hub.settings.forecast import grid_problem, site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.frames import FrameFile, FrameFolder
from fulmen_models.registry import FIRST_FLASH, methods

RETRY_S = 10.0
REST_S = 600.0
_RESTS = f"twice in a row, so it rests for {REST_S / 60:g} min"
# A GPU's driver can kill or hang the process, which no check inside it would catch.
_LEFT_THE_GPU = "forecasts run on the CPU, as their process was lost while it used the GPU"

_WORKER = ForecastWorker(forecast_with_files)


class ForecastRounds:
    """Runs a site's forecasters in turn, so that one which hangs holds up the others little.

    A forecaster that kills or hangs the process ends the round, and goes last in the next. If it
    does so twice in a row, it is left out for `REST_S`.
    """

    def __init__(self, monotonic: Callable[[], float] = time.monotonic) -> None:
        self.latest: dict[str, Outcome] = {}
        # The forecaster that ended the last round early, if any.
        self.cut_short: str | None = None
        self._monotonic = monotonic
        # When each forecaster whose last run lost the process may run again.
        self._retry_s: dict[str, float] = {}

    def run(
        self, names: Sequence[str], ask: Callable[..., Outcome], skip: Collection[str] = ()
    ) -> Iterator[Outcome]:
        """`ask(name, alone=...)` runs one forecaster. Those in `skip` keep their last outcome."""
        self.latest = {name: self.latest[name] for name in names if name in self.latest}
        self.cut_short, now_s = None, self._monotonic()
        names = [name for name in names if name not in skip]
        suspects = [name for name, at_s in self._retry_s.items() if name in names and at_s <= now_s]
        for name in [*(name for name in names if name not in self._retry_s), *suspects]:
            failed_before = self._retry_s.pop(name, None) is not None
            try:
                # A batch may have failed on another site's input, so the second try runs alone.
                self.latest[name] = ask(name, alone=failed_before)
            except JobEnded as error:
                self._retry_s[name] = self._monotonic() + (REST_S if failed_before else 0.0)
                sequel = _RESTS if failed_before else "and is being replaced"
                self.latest[name], self.cut_short = Outcome.failed(name, f"{error}, {sequel}"), name
                return
            yield self.latest[name]


def run(hub: HubAccess, stop: threading.Event) -> None:
    while not stop.is_set():
        if hub.config.forecast.enabled:
            _forecast(hub, stop)
        else:
            stop.wait(RETRY_S)


def _forecast(hub: HubAccess, stop: threading.Event) -> None:
    """Runs until it is stopped, or forecasts are switched off."""
    settings, mills, rounds = hub.config, MillMinutes(), ForecastRounds()
    due_s, hears_mills = time.monotonic() + min(settings.forecast.every_s, RETRY_S), False
    skip: Collection[str] = ()
    radar: list[FrameFile] = []
    crash = Outcome()
    with _WORKER, contextlib.ExitStack() as exits:
        while not stop.wait(min(due_s - time.monotonic(), RETRY_S)):
            view = hub.view
            if view.config is not settings:
                # A zone that is new or has moved does not wait for the beat.
                settings, due_s, skip = view.config, time.monotonic(), ()
            config = _on_the_cpu(settings) if crash.problems else settings
            if not config.forecast.enabled:
                for fault in faults_of(config, Outcome()):
                    hub.submit(fault)
                return
            on_time, every_s = time.monotonic() >= due_s, config.forecast.every_s
            before, radar = radar, _radar_files(config, view.now.wall_s)
            if not on_time and set(radar) <= set(before):
                continue
            names = [name for name in forecasters(config) if config.feeds or name not in GRIDDED]
            if not hears_mills and any(_reads_mills(name) for name in names):
                hears_mills = True
                exits.callback(hub.listen(lambda step: mills.add(step.measured, step.now.wall_s)))
            situation = situation_of(config, view, mills)
            ask = functools.partial(_WORKER.run, situation=situation, stop=stop)
            # A first flash comes minutes after its sign, so a new frame does not wait for the beat.
            for outcome in rounds.run(names, ask, skip if on_time else {*names} - {FIRST_FLASH}):
                if stop.is_set():
                    return
                for forecast in outcome.forecasts:
                    hub.submit(forecast)
            if rounds.cut_short in (NOWCAST, OUTLOOK) and may_use_gpu(config.forecast.device):
                crash = Outcome(problems={GPU: _LEFT_THE_GPU})
            whole = Outcome.joined([crash, *rounds.latest.values()])
            for fault in faults_of(config, whole):
                hub.submit(fault)
            if on_time:
                # Sites wake on the same beat, so that their nowcasts share a batch.
                pause_s = every_s - time.monotonic() % every_s
                starved = lacks_data(config, whole)
                # A nowcast that lacks data is tried again soon. The methods wait for the beat.
                skip = methods() if starved and not rounds.cut_short and pause_s > RETRY_S else ()
                soon = starved or rounds.cut_short
                due_s = time.monotonic() + (min(pause_s, RETRY_S) if soon else pause_s)


def _radar_files(config: HubConfig, now_s: float) -> list[FrameFile]:
    has_radar = any(isinstance(one, FrameSource) and one.kind == "radar" for one in config.feeds)
    if not has_radar or grid_problem(config.zones):
        return []
    return FrameFolder(config.state_dir / "frames", site_grid(config.zones)).usable("radar", now_s)


def _on_the_cpu(config: HubConfig) -> HubConfig:
    settings = config.forecast.model_copy(update={"device": "cpu"})
    return config.model_copy(update={"forecast": settings})


def _reads_mills(name: str) -> bool:
    return name not in GRIDDED and methods()[name].source == "mills"
