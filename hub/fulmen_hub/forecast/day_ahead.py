"""The service that keeps each zone's day ahead current, in the view and on MQTT."""

import itertools
import threading
from collections.abc import Collection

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
# At each look. The most zones that a site may have are then all renewed within a day's lifetime.
MOST_REPEATS = 25


class DaysAhead:
    """Makes the zones' days from the site's files and its view. It reads each frame once."""

    def __init__(self, config: HubConfig) -> None:
        self._config = config
        self.days: dict[str, DayAhead] = {}
        self._alarmed: set[str] = set()
        self._services = [
            PointForecastFolder(config, feed)
            for feed in config.feeds
            if isinstance(feed, ThunderSource)
        ]
        self._grid = None if grid_problem(config.zones) else site_grid(config.zones)
        self._files: list[tuple[FrameFile, int]] = []
        self._cells: dict[str, Neighbourhood] = {}
        self._by_runs: dict[str, list[RiskForecast]] = {}

    def renew(self, view: View) -> list[DayAhead]:
        """Makes the days that are due, and returns them. `days` has every zone's latest.

        A day is due at once when its zone's alarm begins or ends. The others take turns.
        """
        now_s, alarmed = view.now.wall_s, _alarmed(view)
        urgent = alarmed ^ self._alarmed if self.days else {one.name for one in self._config.zones}
        old = (
            name for name, day in self.days.items() if abs(now_s - day.time.timestamp()) >= REPEAT_S
        )
        due = {*urgent, *itertools.islice(old, MOST_REPEATS)}
        days = self.make(now_s, view, due) if due else []
        # The oldest day stays first.
        kept = {name: day for name, day in self.days.items() if name not in due}
        self.days, self._alarmed = kept | {day.zone: day for day in days}, alarmed
        return days

    def make(
        self, now_s: float, view: View | None = None, only: Collection[str] | None = None
    ) -> list[DayAhead]:
        names = [zone.name for zone in self._config.zones if only is None or zone.name in only]
        runs = self._runs(now_s)
        forecasts = {name: list(runs.get(name, ())) for name in names}
        for folder in self._services:
            for zone, forecast in folder.by_zone(forecasts).items():
                forecasts[zone].append(forecast)
        for (zone, source), made in view.forecasts.items() if view else ():
            if source == OUTLOOK and zone in forecasts and made.probability:
                issued_s = made.issued_at.timestamp()
                chances = [(60.0 * minutes, one) for minutes, one in made.probability.items()]
                forecasts[zone].append(network_forecast(issued_s, issued_s + LIFETIME_S, chances))
        alarmed = _alarmed(view) if view else set()
        return [
            day_ahead(self._config, name, forecasts[name], now_s, alarmed=name in alarmed)
            for name in names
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
    maker_for = PerConfig(hub, DaysAhead)
    while not stop.wait(LOOK_EVERY_S):
        view = hub.view
        if not view.config.feeds or not (days := (maker := maker_for(view.config)).renew(view)):
            continue
        hub.submit(ViewUpdate(days_ahead=[maker.days[zone.name] for zone in view.config.zones]))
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
