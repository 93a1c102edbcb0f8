"""The service that keeps a site's forecasts current. No warning ever waits for it."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from fulmen_core.supervisor import JobEnded
from fulmen_hub.forecast.files import forecast_with_files
from fulmen_hub.forecast.pipeline import GRIDDED, Outcome, faults_of, forecasters
from fulmen_hub.forecast.situation import MillMinutes, situation_of
from fulmen_hub.forecast.worker import ForecastWorker
from fulmen_hub.service import HubAccess
from fulmen_models.registry import methods

RETRY_S = 10.0
REST_S = 600.0

_WORKER = ForecastWorker(forecast_with_files)


class ForecastRounds:
    """Runs a site's forecasters in turn, so that one which hangs holds up the others little.

    A forecaster that kills or hangs the process ends the round, and goes last in the next. If it
    does so twice in a row, it is left out for `REST_S`.
    """

    def __init__(self) -> None:
        self.latest: dict[str, Outcome] = {}
        self.cut_short = False
        # When each forecaster whose last run lost the process may run again.
        self._retry_s: dict[str, float] = {}

    def run(
        self, names: Sequence[str], ask: Callable[..., Outcome], now_s: float
    ) -> Iterator[Outcome]:
        """`ask(name, alone=...)` runs one forecaster. `now_s` is monotonic."""
        self.latest = {name: self.latest[name] for name in names if name in self.latest}
        self.cut_short = False
        suspects = [name for name, at_s in self._retry_s.items() if name in names and at_s <= now_s]
        for name in [*(name for name in names if name not in self._retry_s), *suspects]:
            failed_before = self._retry_s.pop(name, None) is not None
            try:
                # A batch may have failed on another site's input, so the second try runs alone.
                self.latest[name] = ask(name, alone=failed_before)
            except JobEnded as error:
                self._retry_s[name] = now_s + (REST_S if failed_before else 0.0)
                self.latest[name] = Outcome.failed(name, f"{error}, and is being replaced")
                self.cut_short = True
                return
            yield self.latest[name]


def run(hub: HubAccess, stop: threading.Event, worker: ForecastWorker = _WORKER) -> None:
    config, mills, rounds = hub.config, MillMinutes(), ForecastRounds()
    if not config.forecast.enabled:
        return
    every_s = config.forecast.every_s
    pause_s, hears_mills = min(every_s, RETRY_S), False
    with worker, contextlib.ExitStack() as exits:
        while not stop.wait(pause_s):
            names = [name for name in forecasters(config) if config.feeds or name not in GRIDDED]
            if not hears_mills and any(_reads_mills(name) for name in names):
                hears_mills = True
                exits.callback(hub.listen(lambda step: mills.add(step.measured, step.now.wall_s)))
            situation = situation_of(config, hub.view, mills)
            ask = functools.partial(worker.run, situation=situation, stop=stop)
            for outcome in rounds.run(names, ask, time.monotonic()):
                if stop.is_set():
                    return
                for forecast in outcome.forecasts:
                    hub.submit(forecast)
            whole = Outcome.joined(rounds.latest.values())
            for fault in faults_of(config, whole):
                hub.submit(fault)
            # Sites wake on the same beat, so that their nowcasts share a batch.
            pause_s = every_s - time.monotonic() % every_s
            if rounds.cut_short or (config.feeds and not whole.forecasts):
                pause_s = min(pause_s, RETRY_S)


def _reads_mills(name: str) -> bool:
    return name not in GRIDDED and methods()[name].source == "mills"
