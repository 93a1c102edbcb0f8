"""Keeping a site's forecasts current, away from the alert path."""

import threading
import time

from fulmen_hub.forecast.job import ForecastJob, run_jobs
from fulmen_hub.forecast.worker import Worker
from fulmen_hub.messages.inputs import Fault
from fulmen_hub.service import HubAccess

RETRY_S = 10.0

_WORKER = Worker(run_jobs)


def run(hub: HubAccess, stop: threading.Event) -> None:
    config = hub.config
    if not (config.forecast.enabled and config.feeds):
        return
    every_s = config.forecast.every_s
    pause_s = min(every_s, RETRY_S)
    with _WORKER:
        while not stop.wait(pause_s):
            outcome = _WORKER.run(ForecastJob.of(config, hub.view))
            for forecast in outcome.forecasts:
                hub.submit(forecast)
            hub.submit(Fault("forecast", outcome.problem))
            # Sites wake on the same beat, so that their jobs share a batch.
            pause_s = every_s - time.monotonic() % every_s
            if not outcome.forecasts:
                pause_s = min(pause_s, RETRY_S)
