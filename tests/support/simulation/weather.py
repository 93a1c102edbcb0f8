"""Providers of radar and of the day ahead, and Fulmen's own forecasts from what they give."""

import contextlib
from unittest.mock import patch

import httpx

from fulmen_hub.forecast import day_ahead, service
from fulmen_hub.forecast.files import forecast_with_files
from support import sites
from support.simulation.scenario import STORMY_FROM_S
from support.simulation.scheduler import EPOCH_S
from support.stand_ins import STAND_INS

SERVICES = {"radar": f"{service.__name__}:run", "day_ahead": f"{day_ahead.__name__}:run"}
# The networks would take most of a run's time, and the sign of a first flash needs none.
FORECAST_SETTINGS = {"off": ["nowcast", "echo", "onset"], "device": "cpu"}


class WeatherProvider:
    """Every forecast that it gives has a storm in the same hour."""

    def __init__(self, name, cores, scheduler, folder):
        self._name, self._scheduler = name, scheduler
        (scratch := folder / name).mkdir()
        back_s = 3 * 3600 if name == "hrrr" else 900
        self._stand_in = stand_in = STAND_INS[name](scratch, EPOCH_S, EPOCH_S - back_s)
        stand_in.url, stand_in.more_settings = f"https://{name}", {}
        stand_in.lat, stand_in.lon = sites.HOME.lat, sites.HOME.lon
        # HRRR names an hour by its end.
        stand_in.stormy_hours = {EPOCH_S + STORMY_FROM_S + 3600 * (name == "hrrr")}
        for step in cores if hasattr(stand_in, "every_s") else ():
            stand_in.storm(EPOCH_S + step.at_s)
        self.faults, self.answers = [], 0

    def settings(self):
        return {"name": self._name, **self._stand_in.feed()}

    def serve(self, request):
        self.answers += 1
        if "hang" in self.faults:
            self._scheduler.sleep(20)
            raise httpx.ReadTimeout("")
        if "drop" in self.faults:
            return httpx.Response(503)
        stand_in = self._stand_in
        stand_in.now_s, stand_in.faults = EPOCH_S + self._scheduler.now_s, self.faults
        stand_in.requests.clear()
        return stand_in.respond(request)


def forecasting(record, scheduler):
    """Runs each forecaster on the service's own thread, and records the warnings that it gives."""

    class Worker(contextlib.nullcontext):
        def run(self, name, situation, stop, alone):
            [outcome] = forecast_with_files(name, [situation])
            warned = [one.zone.partition("-")[0] for one in outcome.forecasts if one.warning]
            record.forecasts += [(scheduler.now_s, zone) for zone in warned]
            return outcome

    return patch.object(service, "_WORKER", Worker())
