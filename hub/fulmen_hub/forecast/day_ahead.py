"""The service that keeps each zone's day ahead current, in the view and on MQTT."""

import math
import threading
from collections import defaultdict

from fulmen_core import topics
from fulmen_hub.forecast.jobs import OUTLOOK
from fulmen_hub.messages.day_ahead import DayAhead
from fulmen_hub.messages.view import View, ViewUpdate
from fulmen_hub.service import HubAccess, PerConfig
from fulmen_hub.settings.feeds import ThunderSource
from fulmen_hub.settings.forecast import grid_problem, site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.status.day_ahead import LIFETIME_S, day_ahead
from fulmen_hub.store.frames import FrameFile, FrameFolder
from fulmen_hub.store.point_forecasts import PointForecastFolder
from fulmen_models.day_ahead.model_runs import ModelRuns, Neighbourhood, RunFrame, neighbourhoods
from fulmen_models.day_ahead.risk import HOURS, RiskForecast, network_forecast
from fulmen_models.gridded.input_ages import HOUR_S

LOOK_EVERY_S = 1.0
REPEAT_S = 15.0


class DaysAhead:
    """Makes the zones' days from the site's files and its view. It reads each frame once."""

    def __init__(self, config: HubConfig) -> None:
        self._config = config
        self._services = [
            PointForecastFolder(config, feed)
            for feed in config.feeds
            if isinstance(feed, ThunderSource)
        ]
        self._grid = None if grid_problem(config.zones) else site_grid(config.zones)
        self._files: list[tuple[FrameFile, int]] = []
        self._cells: dict[str, Neighbourhood] = {}
        self._by_runs: dict[str, list[RiskForecast]] = {}

    def make(self, now_s: float, view: View | None = None) -> list[DayAhead]:
        forecasts = defaultdict[str, list[RiskForecast]](list)
        for zone, runs in self._runs(now_s).items():
            forecasts[zone] += runs
        for folder in self._services:
            for zone, forecast in folder.by_zone().items():
                forecasts[zone].append(forecast)
        for (zone, source), made in view.forecasts.items() if view else ():
            if source == OUTLOOK and made.probability:
                issued_s = made.issued_at.timestamp()
                chances = [(60.0 * minutes, one) for minutes, one in made.probability.items()]
                forecasts[zone].append(network_forecast(issued_s, issued_s + LIFETIME_S, chances))
        alarmed = _alarmed(view) if view else set()
        return [
            day_ahead(self._config, name, forecasts[name], now_s, alarmed=name in alarmed)
            for name in (zone.name for zone in self._config.zones)
        ]

    def _runs(self, now_s: float) -> dict[str, list[RiskForecast]]:
        if not self._grid:
            return {}
        folder = FrameFolder(self._config.state_dir / "frames", self._grid)
        files = [(one, _version(one)) for one in folder.usable("wrf", now_s, (HOURS + 1) * HOUR_S)]
        if files != self._files:
            loaded = ((one, folder.load(one)) for one, _ in files)
            frames = (RunFrame(one.issued_s, one.stale_s, frame) for one, frame in loaded if frame)
            runs, zones = ModelRuns(frames), {zone.name: zone for zone in self._config.zones}
            self._cells = self._cells or neighbourhoods(self._grid, zones)
            self._files = files
            self._by_runs = {name: runs.at(cells) for name, cells in self._cells.items()}
        return self._by_runs


def run(hub: HubAccess, stop: threading.Event) -> None:
    maker, made_s, alarmed, config = PerConfig(hub, DaysAhead), -math.inf, set[str](), hub.config
    while not stop.wait(LOOK_EVERY_S):
        view = hub.view
        same = view.config is config and _alarmed(view) == alarmed
        if not view.config.feeds or (same and abs(view.now.wall_s - made_s) < REPEAT_S):
            continue
        made_s, alarmed, config = view.now.wall_s, _alarmed(view), view.config
        days = maker(config).make(made_s, view)
        hub.submit(ViewUpdate(days_ahead=days))
        for day in days:
            hub.publish(topics.zone(day.site, day.zone, "day_ahead"), day.model_dump_json())


def _alarmed(view: View) -> set[str]:
    return {name for name, state in view.zones.items() if state.level.is_alarm}


def _version(file: FrameFile) -> int:
    """A frame is written again when another of the run's nests arrives."""
    try:
        return file.path.stat().st_mtime_ns
    except FileNotFoundError:
        return 0
