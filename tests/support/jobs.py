"""Work for a forecast process, which has to import it by name."""

import os
import time
from pathlib import Path
from types import SimpleNamespace

from fulmen_hub.forecast.files import forecast_with_files
from fulmen_hub.forecast.jobs import Outcome
from fulmen_hub.forecast.pipeline import forecasters


def order(what):
    """In place of a situation, for `obey`."""
    return SimpleNamespace(what=what, tile=None)


def obey(name, orders):
    """Each answer names its job, its batch's size and the process. A path hangs while it exists."""
    jobs = [one.what for one in orders]
    for job in jobs:
        if job == "die":
            os._exit(1)
        if isinstance(job, Path):
            job.touch()
            while job.exists():
                time.sleep(0.01)
    return [Outcome(problems={name: f"{job} of {len(jobs)} in {os.getpid()}"}) for job in jobs]


def die_on_essa(name, situations):
    if name == "essa":
        os._exit(1)
    return forecast_with_files(name, situations)


def die_on_the_gpu(name, situations):
    if situations[0].config.forecast.device != "cpu":
        os._exit(1)
    return forecast_with_files(name, situations)


def as_the_hub_does(situation):
    """Every forecaster of one site, with its files, in this process."""
    names = forecasters(situation.config)
    return Outcome.joined(forecast_with_files(name, [situation])[0] for name in names)
