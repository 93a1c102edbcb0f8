"""The service that keeps a site's forecasts current. No warning ever waits for it."""

import contextlib
import functools
import math
import threading
import time
from collections.abc import Callable, Collection, Sequence

from fulmen_hub.forecast.devices import may_use_gpu
from fulmen_hub.forecast.files import forecast_with_files, save_tiles
from fulmen_hub.forecast.jobs import NOWCAST, OUTLOOK, Job, Outcome, ZoneJoiner, of_all_jobs
from fulmen_hub.forecast.pipeline import (
    GPU,
    GRIDDED,
    OVERLOAD,
    faults_of,
    forecasters,
    jobs_of,
    lacks_data,
)
from fulmen_hub.forecast.rounds import ForecastRounds
from fulmen_hub.forecast.situation import MillMinutes, Situation, situation_of
from fulmen_hub.forecast.worker import ForecastWorker
from fulmen_hub.messages.view import View
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.feeds import FrameSource
from fulmen_hub.settings.forecast import grid_problem, site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.frames import FrameFile, FrameFolder
from fulmen_models.registry import FIRST_FLASH, methods

RETRY_S = 10.0
# A GPU's driver can kill or hang the process, which no check inside it would catch.
_LEFT_THE_GPU = "forecasts run on the CPU, as their process was lost while it used the GPU"

_WORKER = ForecastWorker(forecast_with_files)


class SiteForecasts:
    """Makes a site's rounds of forecasts, and submits each forecast as soon as it is made.

    A wide site's round takes a while. So each job starts from recent strikes, and a new radar
    frame is searched for a first flash between two tiles.
    """

    def __init__(
        self, hub: HubAccess, stop: threading.Event, monotonic: Callable[[], float] = time.monotonic
    ) -> None:
        self.mills, self.rounds = MillMinutes(), ForecastRounds(monotonic)
        self._hub, self._stop, self._monotonic = hub, stop, monotonic
        self._radar: set[FrameFile] = set()
        self._situation: Situation | None = None
        self._situation_s = self._looked_s = -math.inf
        self._of_the_round = Outcome()

    def has_new_radar(self, config: HubConfig, view: View) -> bool:
        """Whether a frame has come since this was last asked."""
        before, self._radar = self._radar, set(_radar_files(config, view.now.wall_s))
        return not self._radar <= before

    def make_round(self, config: HubConfig, names: Sequence[str], skip: Collection[str]) -> Outcome:
        """Returns the latest outcome of all the forecasters, also of those in `skip`."""
        began_s = self._monotonic()
        self._run(config, jobs := jobs_of(config, names), skip)
        self._situation = None
        if NOWCAST not in skip and not self._stop.is_set():
            every_s = config.forecast.every_s
            late = any(job.tile for job in jobs) and self._monotonic() - began_s > every_s
            overload = Outcome(problems={OVERLOAD: _too_slow(every_s)} if late else {})
            self._of_the_round = Outcome.joined([save_tiles(config, self.rounds.latest), overload])
        return Outcome.joined([self._of_the_round, of_all_jobs(config, self.rounds.latest)])

    def _run(self, config: HubConfig, jobs: Sequence[Job], skip: Collection[str]) -> None:
        joiner = ZoneJoiner(config, jobs)
        others = {job.forecaster for job in jobs} - {FIRST_FLASH}
        for job, outcome in self.rounds.run(jobs, functools.partial(self._ask, config), skip):
            if self._stop.is_set():
                return
            for forecast in joiner.add(job, outcome):
                self._hub.submit(forecast)
            if job.forecaster == FIRST_FLASH:
                self._looked_s = self._monotonic()
            elif job.tile and self._monotonic() - self._looked_s >= RETRY_S:
                self._looked_s = self._monotonic()
                if self.has_new_radar(config, self._hub.view):
                    self._situation = None
                    self._run(config, jobs, others)

    def _ask(self, config: HubConfig, job: Job, *, alone: bool) -> Outcome:
        if self._situation is None or self._monotonic() - self._situation_s > RETRY_S:
            self._situation_s = self._monotonic()
            self._situation = situation_of(config, self._hub.view, self.mills)
        situation = self._situation.in_tile(job.tile, strikes=job.forecaster != FIRST_FLASH)
        return _WORKER.run(job.forecaster, situation, self._stop, alone=alone)


def run(hub: HubAccess, stop: threading.Event) -> None:
    while not stop.is_set():
        if hub.config.forecast.enabled:
            _forecast(hub, stop)
        else:
            stop.wait(RETRY_S)


def _forecast(hub: HubAccess, stop: threading.Event) -> None:
    """Runs until it is stopped, or forecasts are switched off."""
    settings, site = hub.config, SiteForecasts(hub, stop)
    mills, rounds = site.mills, site.rounds
    due_s, hears_mills = time.monotonic() + min(settings.forecast.every_s, RETRY_S), False
    skip: Collection[str] = ()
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
            if not site.has_new_radar(config, view) and not on_time:
                continue
            names = [name for name in forecasters(config) if config.feeds or name not in GRIDDED]
            if not hears_mills and any(_reads_mills(name) for name in names):
                hears_mills = True
                exits.callback(hub.listen(lambda step: mills.add(step.measured, step.now.wall_s)))
            # A first flash comes minutes after its sign, so a new frame does not wait for the beat.
            whole = site.make_round(config, names, skip if on_time else {*names} - {FIRST_FLASH})
            if stop.is_set():
                return
            if rounds.cut_short in (NOWCAST, OUTLOOK) and may_use_gpu(config.forecast.device):
                crash = Outcome(problems={GPU: _LEFT_THE_GPU})
            for fault in faults_of(config, Outcome.joined([crash, whole])):
                hub.submit(fault)
            if on_time:
                # Sites wake on the same beat, so that their nowcasts share a batch.
                pause_s = every_s - time.monotonic() % every_s
                starved = lacks_data(config, whole)
                # A nowcast that lacks data is tried again soon. The methods wait for the beat.
                skip = methods() if starved and not rounds.cut_short and pause_s > RETRY_S else ()
                soon = starved or rounds.cut_short or OVERLOAD in whole.problems
                due_s = time.monotonic() + (min(pause_s, RETRY_S) if soon else pause_s)


def _too_slow(every_s: float) -> str:
    return (
        f"forecasts come late, as all the tiles take longer than every = {every_s:g} s: give the"
        " hub a free core, or put some zones on another hub"
    )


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
