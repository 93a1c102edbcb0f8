"""The demo storm's radar and WRF files, taken through the hub's readers and its forecast."""

import importlib.util
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from fulmen_hub.feeds.transport import Arrival
from fulmen_hub.feeds.weather import FrameReader
from fulmen_hub.forecast.files import forecast_with_files
from fulmen_hub.forecast.jobs import Outcome
from fulmen_hub.forecast.pipeline import faults_of, forecasters
from fulmen_hub.forecast.situation import Situation, StrikeCoverage
from fulmen_hub.messages.inputs import SiteInput
from fulmen_hub.settings.feeds import FrameSource
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.frames import FrameFolder
from fulmen_models.readers.cf_output import Layer, write_maps
from fulmen_models.readers.document import Document
from fulmen_models.readers.frames import FrameKind, SiteFrame
from fulmen_models.simulator.radar import reflectivity_dbz
from fulmen_models.simulator.weather import Weather
from fulmen_models.simulator.weather_files import write_wrfout
from fulmen_models.simulator.wrf import atmosphere, misplaced, wrf_fields

SCAN_S = 300.0
RUN_OUTPUT_S = np.arange(0, 4 * 3600.0, 1800.0)


class StormForecasts:
    """One storm's WRF run arrives at its start, and a radar scan every five minutes.

    A plain install cannot read netCDF, so there the maps go straight into the frame store.
    """

    def __init__(
        self,
        config: HubConfig,
        weather: Weather,
        start_s: float,
        inputs: Collection[FrameKind] = ("radar", "wrf"),
    ) -> None:
        self._config, self._weather, self._inputs = config, weather, inputs
        self._start_s = self._due_s = start_s
        self._rng = np.random.default_rng(weather.seed)
        self._files = all(map(importlib.util.find_spec, ("netCDF4", "h5py")))
        self._site_grid = grid = site_grid(config.zones)
        self._frames = FrameFolder(config.state_dir / "frames", grid)
        # The same cells, on the plane that the storm is laid out on.
        east_km, north_km = weather.plane.to_km(*grid.plane.to_degrees(*grid.centre_km))
        self._grid = replace(grid, plane=weather.plane, centre_km=(float(east_km), float(north_km)))
        config.state_dir.mkdir(parents=True, exist_ok=True)
        run = misplaced(weather.cells, self._rng)
        for time_s in start_s + RUN_OUTPUT_S if "wrf" in inputs else ():
            path = config.state_dir / "wrfout_d01"
            write_wrfout(path, atmosphere(run, self._grid, time_s), self._grid, time_s, start_s)
            frame = SiteFrame(time_s, start_s, wrf_fields(run, self._grid, time_s))
            self._deliver("wrf", path, frame)

    def step(self, now_s: float) -> list[SiteInput]:
        """When a scan is due, returns what the forecast service would submit."""
        if now_s < self._due_s:
            return []
        self._due_s = now_s + SCAN_S
        if "radar" in self._inputs:
            dbz = reflectivity_dbz(self._weather.cells, self._grid, now_s, self._rng)
            path, layer = self._config.state_dir / "radar.nc", Layer([dbz], "dBZ", "reflectivity")
            write_maps(path, self._grid, [now_s], {"dbz": layer}, "simulated by Fulmen")
            self._deliver("radar", path, SiteFrame(now_s, now_s, {"dbz": dbz}))
        config, strikes = self._config, self._weather.strikes.between(self._start_s, now_s)
        known = [Situation(config, now_s, strikes, [StrikeCoverage(self._start_s, now_s)])]
        made = Outcome.joined(forecast_with_files(name, known)[0] for name in forecasters(config))
        return [*made.forecasts, *faults_of(config, made)]

    def _deliver(self, kind: FrameKind, path: Path, frame: SiteFrame) -> None:
        feed = FrameSource(name=kind, kind=kind, folder=path.parent)
        if self._files:
            arrival = Arrival(path.name, "", None, lambda: Document.open(path))
            FrameReader(feed, self._site_grid, self._frames).take(arrival, frame.known_s)
        else:
            self._frames.add(kind, frame, frame.known_s, feed.delay_s)
