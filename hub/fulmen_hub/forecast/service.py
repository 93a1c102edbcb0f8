"""The service that keeps a site's forecasts current. No warning ever waits for it."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence

from fulmen_core.supervisor import JobEnded
from fulmen_hub.forecast.files import forecast_with_files
from fulmen_hub.forecast.pipeline import GRIDDED, Outcome, faults_of, forecasters
from fulmen_hub.forecast.situation import MillMinutes, situation_of
from fulmen_hub.forecast.worker import ForecastWorker
from fulmen_hub.service import HubAccess
from fulmen_models.registry import methods

RETRY_S = 10.0
REST_S = 600.0
_RESTS = f"twice in a row, so it rests for {REST_S / 60:g} min"

_WORKER = ForecastWorker(forecast_with_files)


class ForecastRounds:
    """Runs a site's forecasters in turn, so that one which hangs holds up the others little.

    A forecaster that kills or hangs the process ends the round, and goes last in the next. If it
    does so twice in a row, it is left out for `REST_S`.
    """

    def __init__(self, monotonic: Callable[[], float] = time.monotonic) -> None:
        self.latest: dict[str, Outcome] = {}
        self.cut_short = False
        self._monotonic = monotonic
        # When each forecaster whose last run lost the process may run again.
        self._retry_s: dict[str, float] = {}

    def run(
        self, names: Sequence[str], ask: Callable[..., Outcome], skip: Collection[str] = ()
    ) -> Iterator[Outcome]:
        """`ask(name, alone=...)` runs one forecaster. Those in `skip` keep their last outcome."""
        self.latest = {name: self.latest[name] for name in names if name in self.latest}
        self.cut_short, now_s = False, self._monotonic()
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
                self.latest[name], self.cut_short = Outcome.failed(name, f"{error}, {sequel}"), True
                return
            yield self.latest[name]


def run(hub: HubAccess, stop: threading.Event) -> None:
    config, mills, rounds = hub.config, MillMinutes(), ForecastRounds()
    if not config.forecast.enabled:
        return
    every_s = config.forecast.every_s
    pause_s, hears_mills = min(every_s, RETRY_S), False
    skip: Collection[str] = ()
    with _WORKER, contextlib.ExitStack() as exits:
        while not stop.wait(pause_s):
            names = [name for name in forecasters(config) if config.feeds or name not in GRIDDED]
            if not hears_mills and any(_reads_mills(name) for name in names):
                hears_mills = True
                exits.callback(hub.listen(lambda step: mills.add(step.measured, step.now.wall_s)))
            situation = situation_of(config, hub.view, mills)
            ask = functools.partial(_WORKER.run, situation=situation, stop=stop)
            for outcome in rounds.run(names, ask, skip):
                if stop.is_set():
                    return
                for forecast in outcome.forecasts:
                    hub.submit(forecast)
            whole = Outcome.joined(rounds.latest.values())
            for fault in faults_of(config, whole):
                hub.submit(fault)
            # Sites wake on the same beat, so that their nowcasts share a batch.
            pause_s = every_s - time.monotonic() % every_s
            starved = config.feeds and not any(one.source in GRIDDED for one in whole.forecasts)
            # A nowcast that lacks data is tried again soon, while the methods wait for the beat.
            skip = methods() if starved and not rounds.cut_short and pause_s > RETRY_S else ()
            if starved or rounds.cut_short:
                pause_s = min(pause_s, RETRY_S)


def _reads_mills(name: str) -> bool:
    return name not in GRIDDED and methods()[name].source == "mills"
